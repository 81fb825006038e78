#include <unistd.h>

#include <iostream>

#include "cli/check_options.hpp"
#include "core/base/text.hpp"
#include "core/io/host_list.hpp"
#include "results/junit.hpp"
#include "results/verdict/output.hpp"

namespace shakedown::cli {
namespace {

int check(const Arguments& arguments) {
  const std::string format = arguments.value("--format", "table");
  if (format == "csv" && !arguments.has("--contract"))
    throw UsageError("--format csv gives the clauses of a contract, so it needs --contract");
  const Criteria criteria = read_criteria(arguments);
  const Fleet fleet = read_fleet({arguments.value("results")});
  const Verdict verdict = judge(fleet, criteria);
  if (format == "json") {
    std::cout << verdict_json(verdict, fleet);
  } else if (format == "junit") {
    std::cout << verdict_junit(verdict, fleet);
  } else if (format == "csv") {
    std::cout << clauses_csv(verdict, fleet);
  } else if (format == "hostlist") {
    const std::string failed = compress_hosts(verdict.hosts_that(Ruling::fail, fleet));
    if (!failed.empty()) std::cout << printable(failed) << '\n';
  } else {
    std::cout << verdict_text(verdict, fleet, Painter(reaches_terminal(STDOUT_FILENO)));
  }
  return verdict.exit_code();
}

}  // namespace

Command check_command() {
  std::vector<Option> options{{.names = "results",
                               .value_name = "RUN.h5",
                               .help = "The results of a run",
                               .required = true},
                              {"--format",
                               "table|json|hostlist|junit|csv",
                               "hostlist names the failed nodes; csv gives a contract's clauses",
                               Option::Kind::value,
                               {"table", "json", "hostlist", "junit", "csv"}}};
  for (const Option& option : check_options()) options.push_back(option);
  return {"check", "Say which device, node or link is bad, and why", options, check};
}

}  // namespace shakedown::cli
