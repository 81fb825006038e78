#include <unistd.h>

#include <iostream>

#include "cli/command.hpp"
#include "results/overview.hpp"
#include "results/run_file.hpp"

namespace shakedown::cli {
namespace {

int show(const Arguments& arguments) {
  Overview overview(true);
  read_results(arguments.value("results"), overview);
  std::cout << overview.text(Painter(reaches_terminal(STDOUT_FILENO)));
  return exit_passed;
}

}  // namespace

Command show_command() {
  return {"show",
          "Print each metric across the ranks of a run, and every failure and skip",
          {{.names = "results",
            .value_name = "RUN.h5",
            .help = "The results of a run",
            .required = true}},
          show};
}

}  // namespace shakedown::cli
