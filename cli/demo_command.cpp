#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "cli/command.hpp"
#include "cli/demo_fleet.hpp"
#include "cli/guide.hpp"
#include "core/base/shell.hpp"
#include "results/report/report.hpp"
#include "results/run_file.hpp"
#include "results/store.hpp"
#include "results/text_file.hpp"
#include "results/verdict/output.hpp"

namespace shakedown::cli {
namespace {

int demonstrate(const Arguments& arguments) {
  const std::string folder = arguments.value("--output", "shakedown-demo");
  if (folder.empty()) throw UsageError("--output needs the name of a folder");
  const std::string prefix = folder.ends_with('/') ? folder : folder + "/";
  const std::string report = prefix + "report.html";
  std::vector<std::string> results;
  for (int night = 1; night < demo::nights; ++night)
    results.push_back(fmt::format("{}night-{}.h5", prefix, night));
  results.push_back(prefix + "run.h5");

  make_folder(folder);
  check_output(report, arguments.has("--force"));
  for (const std::string& path : results) {
    check_output(path, arguments.has("--force"));
    if (file_exists(journal_path(path)))
      throw InputError(path, "belongs to a run that has not ended; choose another folder");
  }
  for (int night = 1; night <= demo::nights; ++night)
    write_store(results[night - 1], [&](ResultSink& sink) { demo::make_night(night, sink); });

  const Criteria criteria{builtin_guide()};
  write_text(report, report_html(results, criteria));
  const Fleet fleet = read_fleet({results.back()});
  std::cout << verdict_text(judge(fleet, criteria), fleet, Painter(reaches_terminal(STDOUT_FILENO)))
            << std::flush;
  std::cerr << fmt::format(
      "\nAll of this is synthetic: nothing was measured. Open {} in a browser, or try\n"
      "  shakedown show {}\n",
      report, shell_quoted(results.back()));
  return exit_passed;
}

}  // namespace

Command demo_command() {
  return {"demo",
          "Write the results and report of a synthetic fleet with planted faults",
          {{"-o,--output", "DIR", "(default: shakedown-demo)"},
           {"--force", "", "Replaces its files if they exist", Option::Kind::flag}},
          demonstrate};
}

}  // namespace shakedown::cli
