#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cli/acceptance_cases.hpp"
#include "cli/check_options.hpp"
#include "cli/run_options.hpp"
#include "core/base/text.hpp"
#include "core/device/modules.hpp"
#include "slurm/health.hpp"

namespace shakedown::cli {
namespace {

HealthReport examine(const Arguments& arguments) {
  constexpr double default_least_effect =
      0.25;  // its cases are short, and a failure drains the node
  const Seconds deadline =
      parse_duration(arguments.value("--deadline", "14s")).value_or(Seconds(0));
  if (deadline < Seconds(2)) throw UsageError("--deadline takes a time from 2s up");
  RunOptions run = read_run_options(arguments);
  std::ranges::for_each(run.plugins, load_plugin);
  run.devices.timeout = 0.6 * deadline;
  Criteria criteria = read_criteria(arguments);
  if (!arguments.has("--least-effect")) criteria.least_effect = default_least_effect;
  check_before_running(criteria);
  const std::optional<Count> gpus = parse_count(arguments.value("--gpus", "0"));
  if (!gpus) throw UsageError("--gpus takes a whole number");
  Order order = order_like(run);
  const bool has_gpus = order.backend == "auto" ? own_presence().gpus > 0 : order.backend != "cpu";
  order.tasks = health_tasks(arguments, has_gpus);
  return check_health(std::move(order), criteria, {deadline, *gpus});
}

int health(const Arguments& arguments) {
  const bool for_nagios = arguments.has("--nagios");
  const bool is_launched = arguments.launch.is_launched();
  if (arguments.launch.local_rank != 0) return exit_passed;
  const Stopwatch clock;
  HealthReport report;
  try {
    report = examine(arguments);
  } catch (const Error& error) {
    if (!for_nagios && !is_launched) throw;
    report.text = error.what();
  }
  std::string line = printable(fmt::format("{}: {}", name_of(report.health), report.text));
  if (is_launched) line.insert(0, printable(host_name(current_environment())) + ": ");
  if (for_nagios) {
    std::ranges::replace(line, '|', '/');
    std::cout << fmt::format("SHAKEDOWN {} | time={:.1f}s\n", line, clock.elapsed().count());
    return static_cast<int>(report.health);
  }
  std::cout << line << '\n';
  return report.health == Health::critical  ? exit_failed
         : report.health == Health::unknown ? exit_incomplete
                                            : exit_passed;
}

}  // namespace

Command health_command() {
  std::vector<Option> options{
      {"--deadline", "TIME", "It ends within this, whatever hangs (default: 14s)"},
      {"--gpus", "N", "Fails a node with fewer GPUs on its bus"},
      {"--nagios", "", "Exits 0, 1, 2 or 3 for OK, warning, critical or unknown",
       Option::Kind::flag}};
  for (Option& option : run_options()) {
    if (option.names == "--suite") option.help = "Its cases take the place of the built-in ones";
    for (const char* name : {"--suite", "--size", "--set", "--plugin", "--backend", "--device"}) {
      if (option.names == name) options.push_back(option);
    }
  }
  for (Option& option : check_options()) {
    if (option.names == "--least-effect")
      option.help = "No smaller difference between devices counts (default: 25%)";
    if (option.names != "--contract") options.push_back(option);
  }
  return {"health", "Check this node's idle devices in under 15 s, and print one line", options,
          health, true};
}

}  // namespace shakedown::cli
