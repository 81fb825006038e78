#include "cli/node_orders.hpp"

#include <iostream>

#include "cli/check_options.hpp"
#include "core/base/shell.hpp"
#include "core/base/text.hpp"
#include "results/summary.hpp"
#include "results/text_table.hpp"

namespace shakedown::cli {

std::vector<Option> order_options() {
  std::vector<Option> options{
      {.names = "results",
       .value_name = "RUN.h5",
       .help = "The results of a run",
       .required = true},
      {"--apply", "", "Runs the commands; without it they are only printed", Option::Kind::flag},
      {"--only", "HOSTS", "Acts on these alone, such as n[01-04,07]"}};
  for (const Option& option : check_options()) options.push_back(option);
  return options;
}

slurm::Judged read_judged(const Arguments& arguments) {
  slurm::Judged judged;
  if (arguments.has("--only")) judged.only.emplace(arguments.value("--only"));
  const Criteria criteria = read_criteria(arguments);
  judged.fleet = read_fleet({arguments.value("results")});
  judged.verdict = judge(judged.fleet, criteria);
  return judged;
}

int carry_out(const slurm::Orders& orders, const Arguments& arguments, const std::string& verb) {
  for (const std::string& remark : orders.remarks) std::cerr << printable(remark) << '\n';
  const bool applies = arguments.has("--apply");
  Count done = 0;
  for (const std::vector<std::string>& command : orders.commands) {
    std::cout << shell_words(command) << '\n' << std::flush;
    try {
      if (applies) slurm::Controller().ask(command);
      ++done;
    } catch (const slurm::NoAnswer& error) {
      std::cerr << "shakedown: " << printable(error.what()) << '\n';
    }
  }
  if (orders.commands.empty()) {
    std::cerr << "No node is to be " << verb << ".\n";
  } else if (applies) {
    std::cerr << counted(done, "node") << ' ' << verb << ".\n";
  } else {
    std::cerr << "Nothing was changed; with --apply, " << counted(done, "node") << " would be "
              << verb << ".\n";
  }
  return done < orders.commands.size() && orders.code == exit_passed ? exit_incomplete
                                                                     : orders.code;
}

}  // namespace shakedown::cli
