#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <iostream>
#include <set>

#include "cli/check_options.hpp"
#include "cli/collect_command.hpp"
#include "cli/job_outcome.hpp"
#include "cli/submitted_work.hpp"
#include "core/base/shell.hpp"
#include "core/base/text.hpp"
#include "core/io/host_list.hpp"
#include "parallel/mpi_group.hpp"
#include "results/text_table.hpp"
#include "runner/process.hpp"
#include "runner/srun.hpp"
#include "runner/stamp.hpp"
#include "slurm/follow.hpp"
#include "slurm/site.hpp"
#include "slurm/sweep_start.hpp"

namespace shakedown::cli {
namespace {

using Kind = Option::Kind;

struct Submission {
  SubmittedWork submitted;
  slurm::SbatchOptions options;
  slurm::Recipe recipe;
  slurm::Controller controller = slurm::Controller();
  slurm::Following following;
  std::string output;
};

std::vector<Option> sbatch_options() {
  return {{"-p,--partition", "NAME", "Where the job runs"},
          {"-N,--nodes", "N", "(default: all of --nodelist, else as few as the command needs)"},
          {"-w,--nodelist", "HOSTS", "Such as n[01-04,07], or the path of a file of hosts"},
          {"-x,--exclude", "HOSTS", "Nodes to leave out"},
          {"--gpus-per-node", "[TYPE:]N", "Each gets a task (default: all that the nodes have)"},
          {"-A,--account", "NAME", "Who is charged"},
          {"--reservation", "NAME", "Runs in this reservation"},
          {"-t,--time", "TIME", "Minutes, H:MM:SS, or such as 2h (default: from the plan)"}};
}

std::string working_folder() {
  std::array<char, PATH_MAX> path{};
  if (getcwd(path.data(), path.size()) == nullptr)
    throw UsageError("the working folder is gone: " + system_message());
  return path.data();
}

std::string absolute(std::string path) {
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path.starts_with('/') ? path : working_folder() + "/" + path;
}

/// Each once, however many jobs have it.
void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : std::set(warnings.begin(), warnings.end()))
    std::cerr << "warning: " << printable(warning) << '\n';
}

slurm::Site load_site(const Arguments& arguments) {
  const std::string path = arguments.value("--site", slurm::find_site_file(current_environment()));
  if (path.empty()) return {};
  slurm::Site site = slurm::read_site(path);
  std::cerr << "Site file: " << printable(path) << '\n';
  return site;
}

/// The command line comes first, then the site file, then sbatch's variables.
slurm::SbatchOptions read_options(const Arguments& arguments, slurm::SbatchOptions defaults,
                                  const Arguments& submitted) {
  slurm::SbatchOptions options = slurm::checked_options(arguments.unknown);
  for (const Option& option : sbatch_options()) {
    const std::string key = split(option.names, ',').back();
    if (arguments.has(key)) slurm::set_checked(options, key.substr(2), arguments.value(key));
  }
  if (options.has("nodelist")) defaults.erase("nodes");
  options.add_defaults(defaults);
  for (const auto& [name, variable] :
       {std::pair{"partition", "SBATCH_PARTITION"}, {"reservation", "SBATCH_RESERVATION"}}) {
    if (const auto value = lookup(current_environment(), variable))
      options.set_default(name, value);
  }
  // The hosts that are to be judged must be among the job's.
  const std::string only = submitted.value("--only");
  if (!only.empty() && only.find_first_of("*?") == std::string::npos && !options.has("nodelist"))
    slurm::set_checked(options, "nodelist", only);
  slurm::apply_exclusions(options);
  return options;
}

Submission read_submission(const Arguments& arguments, bool sweeps) {
  if (arguments.trailing.empty()) slurm::checked_options(arguments.unknown);
  Submission job{read_submitted_work(arguments.trailing)};
  const Arguments& submitted = job.submitted.arguments;
  const slurm::Work& work = job.submitted.work;
  const slurm::Site site = load_site(arguments);
  job.options = read_options(arguments, site.options, submitted);
  job.controller = slurm::Controller(job.options.value("clusters"));

  std::string mpi = submitted.value("--mpi", arguments.value("--mpi", site.mpi));
  if (mpi.empty()) mpi = choose_mpi_plugin(mpi_library_name());
  job.recipe = {own_program(), working_folder(), site.setup, mpi, work};

  job.following.may_lose_nodes = work.starts_own_steps;
  if (arguments.has("--patience")) {
    const std::optional<Seconds> patience = parse_duration(arguments.value("--patience"));
    if (!patience) throw UsageError("--patience takes a time such as 90s or 10m");
    job.following.patience = *patience;
  }
  const char* const extension = sweeps || work.starts_own_steps ? "" : ".h5";
  job.output = absolute(submitted.value("--output", "shakedown-" + stamped({}).id + extension));
  return job;
}

int preflight(const Submission& job, const slurm::Cluster& cluster, const slurm::JobFiles& main,
              Count most_nodes) {
  std::vector<std::string> nodes;
  for (const slurm::Node* node : slurm::candidates(job.options, cluster)) {
    if (node->is_in_service() && nodes.size() < std::min<Count>(2, most_nodes))
      nodes.push_back(node->name);
  }
  slurm::SbatchOptions options = job.options;
  for (const char* name : {"time", "time-min", "ntasks", "gpus", "output", "error"})
    options.erase(name);
  options.set("job-name", "shakedown-preflight");
  options.set("nodes", std::to_string(nodes.size()));
  if (options.has("nodelist")) options.set("nodelist", compress_hosts(nodes));
  slurm::Recipe recipe = job.recipe;
  recipe.work = preflight_work(job.submitted.arguments);

  const auto files = slurm::JobFiles::in_folder(main.stem() + "-preflight");
  const std::string id =
      submit_job(job.controller, recipe, make_request(options, recipe.work, &cluster), files,
                 IfExists::replace);
  std::cerr << fmt::format("Preflight: job {}, on {}\n", id, counted(nodes.size(), "node"));
  follow(job.controller, {files}, {job.following.patience});
  const int code = report_job(job.controller, files, nullptr, std::cerr);
  if (code != exit_passed)
    std::cerr << "shakedown: the preflight did not pass, so nothing else was submitted\n";
  return code;
}

std::optional<slurm::Cluster> look_at_cluster(const Submission& job, bool is_dry_run) {
  try {
    return job.controller.cluster();
  } catch (const slurm::NoAnswer& error) {
    if (!is_dry_run) throw;
    warn({std::string("Slurm cannot be asked about the nodes: ") + error.what()});
    return std::nullopt;
  }
}

int submit_one(const Submission& job, const Arguments& arguments) {
  const slurm::Work& work = job.recipe.work;
  const IfExists if_exists = job.submitted.if_exists;
  const slurm::JobFiles files = work.starts_own_steps ? slurm::JobFiles::in_folder(job.output)
                                                      : slurm::JobFiles::beside(job.output);
  const std::optional<slurm::Cluster> cluster = look_at_cluster(job, arguments.has("--dry-run"));
  const slurm::JobRequest request = make_request(job.options, work, cluster ? &*cluster : nullptr);
  warn(request.warnings);
  const std::optional<std::string> shortage =
      cluster ? slurm::shortage(request.options, *cluster) : std::nullopt;
  if (arguments.has("--dry-run")) {
    if (shortage) warn({*shortage});
    std::cout << batch_script(job.recipe, request, files, if_exists);
    return exit_passed;
  }
  if (shortage) throw UsageError(*shortage);
  check_vacant(job.controller, files, if_exists);
  if (arguments.has("--preflight")) {
    const Count nodes = request.options.value("nodes") == "1" ? 1 : 2;
    if (const int code = preflight(job, *cluster, files, nodes); code != exit_passed) return code;
  }

  const std::string id = submit_job(job.controller, job.recipe, request, files, if_exists);
  std::cerr << printable(
                   fmt::format("Submitted job {}; its results will be {}", id, files.results()))
            << '\n';
  if (!arguments.has("--wait")) {
    std::cout << id << '\n';
    return exit_passed;
  }
  follow(job.controller, {files}, job.following);
  return report_job(job.controller, files,
                    work.starts_own_steps ? &job.submitted.arguments : nullptr, std::cout);
}

Count read_group_size(const Arguments& arguments, const Arguments& submitted) {
  if (arguments.has("--each-node") && arguments.has("--group"))
    throw UsageError("--each-node is --group 1; choose one");
  if (arguments.has("--nodes"))
    throw UsageError("a sweep takes every node; choose them with --partition or --nodelist");
  for (const std::string name : {"--only", "--hosts", "--dump", "--plot"}) {
    if (submitted.has(name)) throw UsageError(name + " is for one job, and a sweep has many");
  }
  const Count size = parse_count(arguments.value("--group", "1")).value_or(0);
  if (size == 0) throw UsageError("--group takes a number of nodes");
  return size;
}

/// With whole paths, as `collect` may be run from anywhere.
std::vector<std::string> criteria_words(const Arguments& submitted) {
  std::vector<std::string> words;
  for (const Option& option : check_options()) {
    if (!submitted.has(option.names)) continue;
    const std::string value = submitted.value(option.names);
    words.insert(words.end(),
                 {option.names, option.value_name.starts_with("FILE") ? absolute(value) : value});
  }
  return words;
}

void describe_sweep(const slurm::SweepPlan& plan, bool lists_jobs) {
  std::vector<std::string> warnings;
  for (const slurm::Sweep::Part& part : plan.sweep.parts) {
    if (!part.problem.empty())
      warnings.push_back(compress_hosts(part.nodes) + " gets no job: " + part.problem);
  }
  for (const slurm::SweepPlan::Job& job : plan.jobs) {
    warnings.insert(warnings.end(), job.request.warnings.begin(), job.request.warnings.end());
    if (lists_jobs) std::cerr << "A job for " << job.request.options.value("nodelist") << '\n';
  }
  warn(warnings);
}

int submit_sweep(Submission job, const Arguments& arguments) {
  const Count size = read_group_size(arguments, job.submitted.arguments);
  const slurm::Cluster cluster = job.controller.cluster();
  if (job.options.has("reservation") && !job.options.has("nodelist")) {
    slurm::keep_to(job.controller.reserved_nodes(job.options.value("reservation")), cluster,
                   job.options);
  }
  slurm::SweepPlan plan =
      plan_sweep(job.controller, cluster,
                 {job.output, job.recipe.work.words, criteria_words(job.submitted.arguments),
                  job.options.value("clusters")},
                 job.options, size, job.recipe.work, job.submitted.if_exists);
  const slurm::Sweep& sweep = plan.sweep;
  describe_sweep(plan, arguments.has("--dry-run"));
  if (arguments.has("--dry-run")) {
    if (plan.jobs.empty()) return exit_passed;
    const slurm::SweepPlan::Job& first = plan.jobs.front();
    std::cout << batch_script(job.recipe, first.request, sweep.files_of(sweep.parts[first.part]),
                              first.if_exists);
    return exit_passed;
  }
  if (arguments.has("--preflight") && !plan.jobs.empty()) {
    const int code = preflight(job, cluster, slurm::JobFiles::in_folder(job.output), 2);
    if (code != exit_passed) return code;
  }

  const std::vector<std::string> ids = start_sweep(job.controller, job.recipe, plan);
  std::cerr << printable(fmt::format("Submitted {}; for the verdict so far: shakedown collect {}",
                                     counted(ids.size(), "job"), shell_quoted(sweep.folder)))
            << '\n';
  if (!arguments.has("--wait")) {
    for (const std::string& id : ids) std::cout << id << '\n';
    const bool is_whole =
        ids.size() == plan.jobs.size() && (!ids.empty() || plan.first_new_part > 0);
    return is_whole ? exit_passed : exit_incomplete;
  }
  std::vector<slurm::JobFiles> jobs;
  jobs.reserve(sweep.parts.size());
  for (const slurm::Sweep::Part& part : sweep.parts) jobs.push_back(sweep.files_of(part));
  follow(job.controller, jobs, job.following);
  return collect_sweep(sweep.folder, {.command_line = arguments.command_line});
}

int submit(const Arguments& arguments) {
  const bool sweeps = arguments.has("--each-node") || arguments.has("--group");
  const Submission job = read_submission(arguments, sweeps);
  return sweeps ? submit_sweep(job, arguments) : submit_one(job, arguments);
}

std::string footer() {
  return "The command goes after --: shakedown submit [OPTIONS] -- run|accept|scale [ITS OPTIONS]\n"
         "Its -o says where the results go. Any option that is not listed here goes to sbatch.";
}

}  // namespace

Command submit_command() {
  std::vector<Option> options = sbatch_options();
  options.insert(
      options.end(),
      {{"--mpi", "PLUGIN", "For srun (default: the one that suits our MPI library)"},
       {"--site", "FILE.toml", "Defaults and set-up lines (default: $SHAKEDOWN_SITE, site.toml)"},
       {"--dry-run", "", "Prints the script and submits nothing", Kind::flag},
       {"--preflight", "", "First waits for a short trial on two nodes", Kind::flag},
       {"-W,--wait", "", "Follows the job, and exits with its verdict", Kind::flag},
       {"--patience", "TIME", "How long to wait for a job that is stuck (default: 2m)"},
       {"--each-node", "", "Sweeps the partition, with a job for each node", Kind::flag},
       {"--group", "N", "Sweeps it with a job for each N nodes"}});
  return {.name = "submit",
          .help = "Write and submit the Slurm job for run, accept or scale",
          .options = options,
          .run = submit,
          .footer = footer,
          .passes_options_on = true};
}

}  // namespace shakedown::cli
