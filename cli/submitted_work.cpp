#include "cli/submitted_work.hpp"

#include <algorithm>
#include <bit>

#include "cli/check_options.hpp"
#include "cli/run_options.hpp"
#include "core/base/text.hpp"
#include "core/device/modules.hpp"
#include "core/io/host_list.hpp"
#include "runner/accept/budget.hpp"
#include "runner/scaling_plan.hpp"

namespace shakedown::cli {
namespace {

// A healthy case takes a few seconds of its timeout; more if it crosses the whole job.
constexpr double usual_share_of_timeout = 1.0 / 6;
constexpr double usual_share_across_ranks = 1.0 / 3;
/// A device that hangs is given up after three cases, each of which may hang twice.
constexpr double timeouts_of_a_hung_device = 6;
/// More samples than this may fill the timeout.
constexpr Count many_passes = 100;
constexpr Count large_cache = 64 * mebibyte;

Command command_named(const std::string& name) {
  std::vector<std::string> known;
  for (const Command& command : {run_command(), accept_command(), scale_command()}) {
    if (command.name == name) return command;
    known.push_back(command.name);
  }
  throw UsageError(unknown_name("command to submit", name, known));
}

/// The script adds the options that are left out, as a restart needs others.
std::vector<std::string> words_of(const Command& command, const Arguments& arguments) {
  std::vector<std::string> words{command.name};
  for (const Option& option : command.options) {
    const std::string key = split(option.names, ',').back();
    if (key == "--output" || key == "--force" || key == "--resume" || key == "--mpi") continue;
    for (const std::string& value : arguments.all(key)) {
      if (!key.starts_with('-')) {
        words.push_back(value);
      } else if (option.kind == Option::Kind::flag) {
        words.push_back(key);
      } else if (value.starts_with('-')) {
        words.emplace_back(key).append("=").append(value);
      } else {
        words.insert(words.end(), {key, value});
      }
    }
  }
  return words;
}

Seconds duration_option(const Arguments& arguments, const std::string& name, Seconds otherwise) {
  if (!arguments.has(name)) return otherwise;
  const std::optional<Seconds> duration = parse_duration(arguments.value(name));
  if (!duration || *duration < Seconds(1))
    throw UsageError(name + " takes a time such as 10m or 24h");
  return *duration;
}

/// What a plan takes on one device, by how that grows with the devices of a node.
struct PlanTime {
  Seconds together{0};
  Seconds in_turns{0};
  Seconds in_pairs{0};

  Seconds on(Count devices) const {
    const auto count = static_cast<double>(devices);
    return together + in_turns * count + in_pairs * count * (count - 1);
  }
};

PlanTime time_of(const std::vector<CaseRequest>& cases, const RunOptions& options) {
  const Seconds timeout = options.devices.timeout;
  // The devices are not known until the job runs.
  const Model large_model{options.devices.backend != "cpu", large_cache};
  PlanTime time;
  for (const CaseRequest& request : cases) {
    const Benchmark& benchmark = find_benchmark(request.benchmark);
    const bool crosses = benchmark.runs == Runs::across_ranks;
    const double share = request.passes > many_passes ? 1
                         : crosses                    ? usual_share_across_ranks
                                                      : usual_share_of_timeout;
    Seconds& sum = benchmark.runs == Runs::between_gpus ? time.in_pairs
                   : options.stagger && !crosses        ? time.in_turns
                                                        : time.together;
    Params params = resolve_params(request, large_model);
    params.set("backend", options.devices.backend);
    sum += timeout * share + benchmark.lasts(params);
  }
  return time;
}

void plan_acceptance(const Arguments& arguments, slurm::Work& work) {
  judge(FleetBuilder().finish(), read_criteria(arguments));  // which checks the rules' names
  if (arguments.has("--only")) HostPattern{arguments.value("--only")};
  if (arguments.has("--suite")) make_plan(read_plan_request(arguments, {}));
  const Seconds longest = longest_acceptance(duration_option(arguments, "--budget", default_budget),
                                             duration_option(arguments, "--soak", Seconds(0)));
  work.starts_own_steps = true;
  work.duration = [longest](Count /*nodes*/, Count /*tasks*/) { return longest; };
}

/// None for `run`, and for the default counts of `scale`.
std::vector<Count> scaling_counts(const Arguments& arguments) {
  if (arguments.has("--nodes") && arguments.has("--ranks"))
    throw UsageError("--ranks and --nodes are two ways to count; choose one");
  const std::string option = arguments.has("--nodes") ? "--nodes" : "--ranks";
  std::vector<Count> counts;
  for (const std::string& count : split(arguments.value(option), ','))
    counts.push_back(parse_count(count).value_or(0));
  if (arguments.has(option) && (counts.empty() || std::ranges::min(counts) == 0))
    throw UsageError(option + " takes a list such as 1,2,4");
  return counts;
}

void plan_cases(const Arguments& arguments, const RunOptions& options, slurm::Work& work) {
  const bool scales = work.words.front() == "scale";
  const std::vector<std::string> selectors = arguments.all("selector");
  const PlanTime time = time_of(
      make_plan(read_plan_request(arguments, scales ? select_scalable(selectors) : selectors)),
      options);
  const std::vector<Count> counts = scaling_counts(arguments);
  if (!counts.empty())
    (arguments.has("--nodes") ? work.least_nodes : work.least_tasks) = std::ranges::max(counts);
  const Seconds for_a_hang = options.devices.timeout * timeouts_of_a_hung_device;
  work.duration = [=](Count nodes, Count tasks) {
    const Count rounds = !scales          ? 1
                         : counts.empty() ? std::bit_width(nodes * tasks) + 1
                                          : counts.size();
    return time.on(tasks) * static_cast<double>(rounds) + for_a_hang;
  };
}

}  // namespace

SubmittedWork read_submitted_work(const std::vector<std::string>& words) {
  if (words.empty())
    throw UsageError("name what to submit after --, as in: shakedown submit --nodes 4 -- accept");
  const Command command = command_named(words.front());
  const Arguments arguments = parse_arguments(command, {words.begin() + 1, words.end()});
  if (arguments.has("--dry-run"))
    throw UsageError("that job would test nothing; to see its script, put --dry-run before --");
  const RunOptions options = read_run_options(arguments);
  for (const std::string& plugin : options.plugins) load_plugin(plugin);

  slurm::Work work{.words = words_of(command, arguments),
                   .uses_gpus = options.devices.backend != "cpu",
                   .devices = options.devices.devices.size()};
  if (command.name == "accept") {
    plan_acceptance(arguments, work);
  } else {
    plan_cases(arguments, options, work);
  }
  return {arguments, work, options.if_exists};
}

slurm::Work preflight_work(const Arguments& submitted) {
  std::vector<std::string> words{"run",         "level0.stream", "parallel.latency",
                                 "--size",      "tiny",          "--set",
                                 "kernel=copy", "--set",         "bytes=8"};
  for (const std::string name : {"--backend", "--device", "--timeout", "--plugin"}) {
    for (const std::string& value : submitted.all(name))
      words.emplace_back(name).append("=").append(value);
  }
  slurm::Work work = read_submitted_work(words).work;
  // Short, so that it is backfilled.
  work.duration = [](Count /*nodes*/, Count /*tasks*/) { return Seconds(0); };
  return work;
}

}  // namespace shakedown::cli
