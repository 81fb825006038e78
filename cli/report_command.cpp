#include <iostream>

#include "cli/check_options.hpp"
#include "cli/command.hpp"
#include "results/report/report.hpp"
#include "results/run_file.hpp"
#include "results/text_file.hpp"

namespace shakedown::cli {
namespace {

int write_report(const Arguments& arguments) {
  const std::string output = arguments.value("--output");
  const std::vector<std::string> results = arguments.all("results");
  std::vector<std::string> inputs{arguments.value("--baseline"), arguments.value("--contract")};
  for (const std::string& path : results)
    inputs.insert(inputs.end(), {path, journal_path(path), loss_path(path)});
  for (const std::string& input : inputs) {
    if (!input.empty() && is_same_file(output, input))
      throw InputError(output, "is one of the files that are being read; choose another name");
  }
  const bool is_stdout = output == "-";
  if (!is_stdout) check_output(output, arguments.has("--force"));
  const std::string html = report_html(results, read_criteria(arguments));
  if (is_stdout) {
    std::cout << html;
  } else {
    write_text(output, html);
  }
  return exit_passed;
}

}  // namespace

Command report_command() {
  std::vector<Option> options{
      {.names = "results",
       .value_name = "RUN.h5",
       .help = "The verdict is of the newest, and the others give trends",
       .kind = Option::Kind::repeated,
       .required = true},
      {.names = "-o,--output", .value_name = "FILE.html", .help = "The page", .required = true},
      {"--force", "", "Replaces the file if it exists", Option::Kind::flag}};
  for (const Option& option : check_options()) options.push_back(option);
  return {"report", "Write the verdict and its evidence as one HTML file", options, write_report};
}

}  // namespace shakedown::cli
