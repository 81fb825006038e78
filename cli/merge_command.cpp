#include <fmt/format.h>

#include <iostream>

#include "cli/command.hpp"
#include "core/base/text.hpp"
#include "results/merge.hpp"
#include "results/store.hpp"
#include "results/summary.hpp"
#include "results/text_table.hpp"

namespace shakedown::cli {
namespace {

struct Counter : ResultSink {
  void add_run(const RunRecord& run) override {
    ++runs;
    next->add_run(run);
  }
  void add_case(const CaseRecord& finished) override {
    measurements += finished.measurements.size();
    next->add_case(finished);
  }

  ResultSink* next = nullptr;
  Count runs = 0;
  Count measurements = 0;
};

int merge(const Arguments& arguments) {
  const std::vector<std::string> paths = arguments.all("results");
  if (paths.empty()) throw UsageError("name the files to merge; see --help");
  const std::string output = arguments.value("--output");
  check_results_output(output, paths, arguments.has("--force"));
  Counter counter;
  write_store(output, [&](ResultSink& sink) {
    counter.next = &sink;
    merge_results(paths, counter);
  });
  std::cerr << fmt::format("Wrote {}: {} in {}\n", printable(output),
                           counted(counter.measurements, "measurement"),
                           counted(counter.runs, "run"));
  return exit_passed;
}

}  // namespace

Command merge_command() {
  return {"merge",
          "Join the runs of several files into one file",
          {{"results", "RUN.h5...", "The results of runs", Option::Kind::repeated},
           {.names = "-o,--output",
            .value_name = "ALL.h5",
            .help = "The file to write",
            .required = true},
           {"--force", "", "Replaces the file if it exists", Option::Kind::flag}},
          merge};
}

}  // namespace shakedown::cli
