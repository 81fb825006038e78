#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "cli/acceptance_cases.hpp"
#include "cli/check_options.hpp"
#include "cli/run_options.hpp"
#include "core/base/shell.hpp"
#include "core/base/text.hpp"
#include "core/device/modules.hpp"
#include "core/io/host_list.hpp"
#include "parallel/mpi_group.hpp"
#include "results/text_file.hpp"
#include "results/verdict/folder.hpp"
#include "results/verdict/output.hpp"
#include "runner/accept/budget.hpp"
#include "runner/process.hpp"
#include "runner/srun.hpp"
#include "runner/stamp.hpp"
#include "slurm/allocation.hpp"

namespace shakedown::cli {
namespace {

Seconds time_option(const Arguments& arguments, const std::string& name, Seconds otherwise) {
  constexpr Seconds longest = std::chrono::days(31);
  if (!arguments.has(name)) return otherwise;
  const Seconds time = parse_duration(arguments.value(name)).value_or(Seconds(0));
  if (time < Seconds(1) || time > longest)
    throw UsageError(name + " takes a time from 1s to 744h, such as 10m");
  return time;
}

void choose_launcher(const Arguments& arguments, AcceptanceOptions& options) {
  Launcher& launcher = options.launcher;
  launcher.environment = current_environment();
  launcher.is_open_mpi = mpi_library_name().starts_with("Open MPI");
  const std::vector<std::string> allocated = allocated_nodes(launcher.environment);
  if (arguments.has("--launcher")) {
    launcher.words = split_words(arguments.value("--launcher"));
    if (launcher.words.empty())
      throw UsageError("--launcher takes a command such as 'mpirun --mca pml ucx'");
    options.nodes = take_hosts(launcher.words);
  }
  if (arguments.has("--hosts")) {
    options.nodes = expand_hosts(arguments.value("--hosts"));
    if (options.nodes.empty()) throw UsageError("--hosts takes a list such as n[01-16]");
  }
  if (options.nodes.empty()) options.nodes = allocated;
  std::set<std::string> seen;
  std::erase_if(options.nodes, [&](const std::string& node) { return !seen.insert(node).second; });

  if (options.nodes.empty()) {
    options.nodes = {host_name(launcher.environment)};
  } else if (allocated.empty() || arguments.has("--launcher")) {
    launcher.kind = Launcher::Kind::mpirun;
  } else {
    launcher.kind = Launcher::Kind::srun;
    launcher.mpi_plugin =
        arguments.has("--mpi") ? arguments.value("--mpi") : choose_mpi_plugin(mpi_library_name());
    for (const std::string& node : allocated) seen.erase(node);
    if (!seen.empty())
      throw UsageError(fmt::format("--hosts names {}, and the allocation has {}",
                                   printable(*seen.begin()), compress_hosts(allocated)));
  }
  const std::string program =
      launcher.kind == Launcher::Kind::srun ? "srun" : launcher.words.front();
  if (!is_on_path(program))
    throw UsageError(
        fmt::format("cannot find {} to start the stages with; see --launcher", printable(program)));
  options.untested = partly_allocated(launcher.environment);
}

void print_programme(const AcceptanceOptions& options, const Programme& programme) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [stage, tasks] : programme) {
    for (const Task& task : tasks)
      rows.push_back({std::string(name_of(stage)), task.request.benchmark, task.request.params});
  }
  std::cout << format_table(rows, "<<<");
  std::cerr << fmt::format("On {}; nothing was run\n", printable(compress_hosts(options.nodes)));
}

/// Gives the lock that keeps a second acceptance out of the folder.
Descriptor claim_folder(const std::string& folder, IfExists if_exists) {
  const std::string stages = folder + "/stages";
  const bool is_ours = file_exists(stages + "/nodes");
  if (if_exists != IfExists::replace &&
      (is_ours ? if_exists == IfExists::refuse : file_exists(folder + "/run.h5")))
    throw InputError(
        folder, is_ours ? "holds an acceptance; go on with --resume, or replace it with --force"
                        : "holds results; replace them with --force");
  if (!is_ours && if_exists != IfExists::replace) {
    for (const char* name :
         {"/verdict.json", "/failed_hosts.txt", "/report.html", "/contract.csv", "/evidence"}) {
      if (file_exists(folder + name))
        throw InputError(folder + name, "exists; replace it with --force");
    }
  }
  make_folder(folder);
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(lock.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError(folder, "another acceptance is writing to it");
  check_output(folder + "/run.h5", true);
  clear_verdict_folder(folder);
  if (if_exists == IfExists::replace) remove_whole(stages);
  make_folder(stages);
  return lock;
}

int accept(const Arguments& arguments) {
  if (arguments.launch.is_launched() && arguments.launch.size != 1)
    throw UsageError("accept starts its own stages: run it once, without " +
                     arguments.launch.launcher);
  RunOptions run = read_run_options(arguments);
  std::ranges::for_each(run.plugins, load_plugin);
  // One by one: g++ 12 destroys parts of a nested aggregate twice if its initialiser throws.
  AcceptanceOptions options;
  options.allows_skips = arguments.has("--allow-skips");
  options.budget = time_option(arguments, "--budget", default_budget);
  options.soak = time_option(arguments, "--soak", {});
  options.fabric_load = fabric_load();
  options.criteria = read_criteria(arguments);
  if (!arguments.has("--timeout")) run.devices.timeout = case_timeout_for(options.budget);
  options.common = order_like(run);
  options.only = expand_hosts(arguments.value("--only"));
  if (arguments.has("--only") && options.only.empty())
    throw UsageError("--only takes a list such as n[03,17]");
  options.programme = [&](const NodeKind& kind) {
    return acceptance_programme(arguments, options, kind);
  };
  // Faults in the suite or the rules are found before anything runs.
  const Programme sample = options.programme({.has_gpus = run.devices.backend != "cpu"});
  check_before_running(options.criteria);
  choose_launcher(arguments, options);
  if (run.dry_run) {
    print_programme(options, sample);
    return exit_passed;
  }

  const std::string id = stamped({}).id;
  const std::string folder =
      run.output.empty() ? "shakedown-" + id.substr(0, id.find('-')) : run.output;
  options.folder = folder.starts_with('/') ? folder : options.common.folder + "/" + folder;
  const Descriptor lock = claim_folder(folder, run.if_exists);
  std::signal(SIGPIPE, SIG_IGN);
  run_acceptance(options);
  std::vector<std::string> repeated;
  for (const std::string& plugin : run.plugins)
    repeated.insert(repeated.end(), {"--plugin", plugin});
  const auto [fleet, verdict] = write_verdict_folder(folder, options.criteria, repeated);
  std::cout << verdict_text(verdict, fleet, Painter(reaches_terminal(STDOUT_FILENO)));
  std::cerr << "Results: " << printable(folder) << '\n';
  return verdict.exit_code();
}

}  // namespace

Command accept_command() {
  std::vector<Option> options{
      {"--budget", "TIME",
       "About how long it may take; cases are shortened, not dropped (default: 10m)"},
      {"--soak", "TIME", "Loads the devices and the fabric together for this long"},
      {"--only", "HOSTS", "Judges just these; the rest are their peers and partners"},
      {"--allow-skips", "", "A node can pass though a required case or a rail was skipped",
       Option::Kind::flag},
      {"--hosts", "HOSTS", "The nodes (default: the Slurm allocation, or else this machine)"},
      {"--launcher", "COMMAND", "Starts the stages (default: srun in an allocation, else mpirun)"},
      {"--mpi", "PLUGIN", "For srun's --mpi (default: the one that suits our MPI library)"},
      {"-o,--output", "DIR",
       "For the results and the verdict; every node must see it (default: shakedown-<UTC>)"}};
  for (Option& option : run_options()) {
    if (option.names == "--suite") option.help = "Its cases take the place of the built-in ones";
    if (option.names == "--timeout")
      option.help = "Longest that a case may take (default: 30s to 90s, by the budget)";
    if (option.names != "--dump" && option.names != "-o,--output") options.push_back(option);
  }
  for (const Option& option : check_options()) options.push_back(option);
  return {"accept", "Test nodes in stages, retest the suspects, and give a verdict on each",
          options, accept};
}

}  // namespace shakedown::cli
