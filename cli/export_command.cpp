#include <fstream>
#include <iostream>

#include "cli/command.hpp"
#include "core/base/error.hpp"
#include "results/export.hpp"
#include "results/run_file.hpp"

namespace shakedown::cli {
namespace {

int export_results(const Arguments& arguments) {
  const std::string results = arguments.value("results");
  const auto write = arguments.value("--format") == "csv" ? export_csv : export_json;
  const std::string output = arguments.value("--output", "-");
  if (output == "-") {
    write(results, std::cout);
    return exit_passed;
  }
  if (is_same_file(output, results) || is_same_file(output, journal_path(results))) {
    throw InputError(output, "holds the results that are being exported; choose another name");
  }
  check_output(output, arguments.has("--force"));
  write_whole(output, [&](const std::string& partial) {
    std::ofstream file(partial, std::ios::binary);
    write(results, file);
    file.close();
    if (!file) throw Error(system_message());
  });
  return exit_passed;
}

}  // namespace

Command export_command() {
  return {"export",
          "Write the measurements of a run as CSV or JSON",
          {{.names = "results",
            .value_name = "RUN.h5",
            .help = "The results of a run",
            .required = true},
           {"--format",
            "csv|json",
            "JSON also has the ranks and every sample",
            Option::Kind::value,
            {"csv", "json"},
            true},
           {"-o,--output", "FILE", "(default: standard output)"},
           {"--force", "", "Replaces the file if it exists", Option::Kind::flag}},
          export_results};
}

}  // namespace shakedown::cli
