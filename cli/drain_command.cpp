#include <iostream>

#include "cli/node_orders.hpp"
#include "core/base/text.hpp"

namespace shakedown::cli {
namespace {

double parse_share(const std::string& text) {
  const bool is_percent = text.ends_with('%');
  const double number =
      parse_real(trim(text.substr(0, text.size() - (is_percent ? 1 : 0)))).value_or(-1);
  // A bare 1 may mean 1% or all.
  if (number <= 0 || (is_percent ? number > 100 : number >= 1))
    throw UsageError("--max-share takes a share such as 25%");
  return is_percent ? number / 100 : number;
}

int drain(const Arguments& arguments) {
  const double most_share = parse_share(arguments.value("--max-share", "25%"));
  const slurm::Judged judged = read_judged(arguments);
  std::optional<slurm::Cluster> cluster;
  try {
    if (!judged.verdict.hosts_that(Ruling::fail, judged.fleet).empty())
      cluster = slurm::Controller().cluster();
  } catch (const slurm::NoAnswer& error) {
    if (arguments.has("--apply")) throw;
    std::cerr
        << "warning: Slurm cannot be asked, so these commands could overwrite the reason of a "
           "node that is drained already: "
        << printable(error.what()) << '\n';
  }
  return carry_out(slurm::drain_orders(judged, cluster ? &*cluster : nullptr, most_share),
                   arguments, "drained");
}

}  // namespace

Command drain_command() {
  std::vector<Option> options = order_options();
  options.push_back(
      {"--max-share", "PERCENT", "Refuses to drain more of the nodes than this (default: 25%)"});
  return {"drain", "Print or run the scontrol commands that drain failed nodes", options, drain};
}

}  // namespace shakedown::cli
