#include "slurm/health.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <csignal>

#include "core/base/text.hpp"
#include "results/text_file.hpp"
#include "results/text_table.hpp"
#include "runner/process.hpp"

namespace shakedown {
namespace {

/// It holds how many devices were left alone.
std::string busy_path(const std::string& results) { return results + ".busy"; }

class ScratchFolder {
 public:
  ScratchFolder() {
    // A job's own TMPDIR may not exist yet in its prolog, or any more in its epilog.
    for (const std::string& parent : {lookup(current_environment(), "TMPDIR").value_or("/tmp"),
                                      std::string("/tmp"), std::string("/dev/shm")}) {
      path_ = parent + "/shakedown-XXXXXX";
      if (mkdtemp(path_.data()) != nullptr) return;
    }
    throw Error("cannot make a folder in /tmp: " + system_message());
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { remove_whole(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// Gives nothing if it had to be killed.
std::optional<int> carry_out(const Order& order, Seconds patience) {
  write_note(order.output + ".order", encode(order));
  const Descriptor log(open((order.output + ".log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  Process process({own_program(), order_command, order.output + ".order"}, current_environment(),
                  -1, -1, log.number());
  return process.wait(patience);
}

bool is_only_slow(const Finding& finding) {
  return std::ranges::all_of(finding.symptoms, [](const Symptom& one) {
    return one.severity == Severity::warn || is_of_speed(one);
  });
}

bool fails(const Finding& finding) { return finding.lead.severity == Severity::fail; }

/// A slow reading fails a node only if it came twice, with no job beside it to cause it.
HealthReport report_on(const Verdict& verdict, const Fleet& fleet, Count busy, bool speed_counts) {
  const auto is_critical = [&](const Finding& one) {
    return fails(one) && (speed_counts || !is_only_slow(one));
  };
  const auto critical = std::ranges::find_if(verdict.findings, is_critical);
  const std::string more =
      verdict.findings.size() > 1 ? fmt::format("; {} more", verdict.findings.size() - 1) : "";
  if (critical != verdict.findings.end()) return {Health::critical, critical->lead.reason + more};
  if (!verdict.findings.empty())
    return {Health::warning, verdict.findings.front().lead.reason + more};
  if (fleet.populations.empty()) return {Health::unknown, "no case could run"};
  return {Health::ok, counted(fleet.devices.size(), "device") + " verified" +
                          (busy > 0 ? fmt::format("; {} busy and left alone", busy) : "")};
}

}  // namespace

HealthReport check_health(Order order, const Criteria& criteria, const HealthLimits& limits) {
  const Seconds deadline = limits.deadline;
  const Presence node = own_presence();
  if (node.gpus < limits.least_gpus)
    return {Health::critical, fmt::format("{} has {} on its bus, not {}", node.host,
                                          counted(node.gpus, "GPU"), limits.least_gpus)};
  const Stopwatch clock;
  const Seconds limit = deadline - Seconds(1);  // to kill it and to judge
  const ScratchFolder folder;
  // Two jobs' prologs may start at once.
  const std::string lock_path =
      folder.path().substr(0, folder.path().rfind('/')) + "/.shakedown-health-" + node.host;
  const Descriptor lock(
      open(lock_path.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
  if (lock && flock(lock.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return {Health::ok, "another health check is running; none was tested"};
  order.stage = Stage::health;
  order.output = folder.path() + "/first.h5";
  const std::optional<int> code = carry_out(order, limit);
  const Seconds first_time = clock.elapsed();
  const Count busy = parse_count(read_system_file(busy_path(order.output))).value_or(0);
  const std::string too_late = fmt::format("did not finish in {:g} s", deadline.count());
  if (!file_exists(order.output)) {
    if (code == exit_passed)
      return {Health::ok, counted(busy, "device") + " busy and left alone; none was tested"};
    if (!code) return {Health::critical, "looking for the devices " + too_late};
    const std::vector<std::string> said = split(read_system_file(order.output + ".log"), '\n');
    return {Health::unknown,
            said.empty() ? fmt::format("the test ended with code {}", *code) : said.back()};
  }

  std::vector<std::string> files{order.output};
  Fleet fleet = read_fleet(files);
  Verdict verdict = judge(fleet, criteria);
  HealthReport report = report_on(verdict, fleet, busy, false);
  if (report.health == Health::critical) return report;
  if (!fleet.unfinished.empty()) {
    const std::string& benchmark = fleet.unfinished.front().benchmark;
    return code ? HealthReport{Health::unknown,
                               fmt::format("the test ended in {} with code {}", benchmark, *code)}
                : HealthReport{Health::critical, benchmark + " " + too_late};
  }
  const auto is_gpu = [](const FleetDevice& device) { return device.backend != "cpu"; };
  const Count seen = busy + std::ranges::count_if(fleet.devices, is_gpu);
  if (report.health == Health::ok && order.backend != "cpu" && order.devices.empty() &&
      seen < node.gpus)
    return {
        Health::warning,
        fmt::format("only {} of the node's {} GPUs are visible here, and the rest were not tested",
                    seen, node.gpus)};
  if (std::ranges::none_of(verdict.findings, fails) || busy > 0) return report;

  order.output = folder.path() + "/second.h5";
  order.attempt = 1;
  std::erase_if(order.tasks, [&](const Task& task) {
    return std::ranges::none_of(verdict.findings, [&](const Finding& one) {
      return std::ranges::count(one.symptoms, task.request.benchmark, &Symptom::benchmark) > 0;
    });
  });
  if (order.tasks.empty() || !carry_out(order, limit - first_time) || !file_exists(order.output))
    return report;
  files.push_back(order.output);
  fleet = read_fleet(files);
  verdict = judge(fleet, criteria);
  return report_on(verdict, fleet, busy,
                   fleet.unfinished.empty() && read_system_file(busy_path(order.output)) == "0");
}

int test_idle_devices(const RunOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  Claim claim = claim_devices(options.devices, {});
  Count busy = 0;
  for (auto seat = std::ssize(claim.of_seats) - 1; seat >= 0; --seat) {
    const auto says_busy = [](const Fact& fact) {
      return fact.name == "busy" && fact.value == "yes";
    };
    if (std::ranges::none_of(claim.of_seats[seat], says_busy)) continue;
    claim.seats.erase(claim.seats.begin() + seat);
    claim.of_seats.erase(claim.of_seats.begin() + seat);
    ++busy;
  }
  write_text(busy_path(options.output), std::to_string(busy));
  if (claim.seats.empty()) return exit_passed;
  Alone group;
  const Job job = form_job(group, claim);
  group.start_watch(options.devices.timeout);
  return run_job(options, group, job);
}

}  // namespace shakedown
