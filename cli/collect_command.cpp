#include "cli/collect_command.hpp"

#include <unistd.h>

#include <iostream>

#include "cli/build_info.hpp"
#include "cli/check_options.hpp"
#include "core/base/text.hpp"
#include "results/verdict/folder.hpp"
#include "results/verdict/output.hpp"
#include "runner/stamp.hpp"
#include "slurm/follow.hpp"
#include "slurm/sweep.hpp"

namespace shakedown::cli {
namespace {

/// Those that the sweep was submitted with, unless they are given again.
Criteria criteria_of(const slurm::Sweep& sweep, const Arguments& arguments) {
  Arguments both = parse_arguments({.name = "collect", .options = check_options()}, sweep.criteria);
  for (const auto& [name, values] : arguments.given) both.given[name] = values;
  return read_criteria(both);
}

/// For the commands that repeat a fault.
std::vector<std::string> plugins_of(const slurm::Sweep& sweep) {
  std::vector<std::string> words;
  for (Count i = 1; i < sweep.command.size(); ++i) {
    if (sweep.command[i - 1] == "--plugin")
      words.insert(words.end(), {"--plugin", sweep.command[i]});
  }
  return words;
}

int collect(const Arguments& arguments) {
  return collect_sweep(arguments.value("folder"), arguments);
}

}  // namespace

int collect_sweep(const std::string& folder, const Arguments& arguments) {
  const slurm::Sweep sweep = slurm::read_sweep(folder);
  const Criteria criteria = criteria_of(sweep, arguments);
  const std::optional<slurm::Queue> queue =
      slurm::try_queue(slurm::Controller(sweep.cluster), sweep.job_ids());
  slurm::Harvest harvest;
  for (const slurm::Sweep::Part& part : sweep.parts)
    slurm::gather(sweep, part, queue ? &*queue : nullptr, harvest);
  slurm::merge_harvest(sweep, harvest,
                       stamped({.commit = commit(), .command_line = arguments.command_line}));

  const auto [fleet, verdict] = write_verdict_folder(folder, criteria, plugins_of(sweep));
  std::cout << (arguments.value("--format") == "json"
                    ? verdict_json(verdict, fleet)
                    : verdict_text(verdict, fleet, Painter(isatty(STDOUT_FILENO) != 0)));
  std::cerr << "Results: " << printable(folder) << "/run.h5\n";
  return verdict.exit_code();
}

Command collect_command() {
  std::vector<Option> options{
      {.names = "folder",
       .value_name = "DIR",
       .help = "The output of 'submit --each-node' or '--group'",
       .required = true},
      {"--format", "table|json", "(default: table)", Option::Kind::value, {"table", "json"}}};
  for (const Option& option : check_options()) options.push_back(option);
  return {"collect", "Merge what a sweep has finished, and give its verdict", options, collect};
}

}  // namespace shakedown::cli
