#include "results/merge.hpp"

#include <algorithm>
#include <map>

#include "results/run_file.hpp"

namespace shakedown {
namespace {

struct Copy {
  RunRecord run;
  Count file = 0;
  Count measurements = 0;
};

struct Census : ResultSink {
  void add_run(const RunRecord& run) override {
    if (index_of.try_emplace(run.info.id, copies.size()).second) copies.push_back({run});
  }
  void add_case(const CaseRecord& finished) override {
    if (const auto found = index_of.find(finished.run); found != index_of.end())
      copies[found->second].measurements += finished.measurements.size();
  }
  std::vector<Copy> copies;
  std::map<std::string, Count> index_of;
};

struct ChosenCases : ResultSink {
  ChosenCases(const Census& all, Count index, ResultSink& sink)
      : chosen(all), file(index), next(sink) {}
  void add_run(const RunRecord& /*run*/) override {}
  void add_case(const CaseRecord& finished) override {
    const auto found = chosen.index_of.find(finished.run);
    if (found != chosen.index_of.end() && chosen.copies[found->second].file == file)
      next.add_case(finished);
  }
  const Census& chosen;
  Count file;
  ResultSink& next;
};

}  // namespace

void merge_results(const std::vector<std::string>& paths, ResultSink& sink,
                   const std::vector<RunRecord>& more) {
  Census chosen;
  for (Count file = 0; file < paths.size(); ++file) {
    Census census;
    read_results(paths[file], census);
    for (Copy& copy : census.copies) {
      copy.file = file;
      const auto [entry, is_new] =
          chosen.index_of.try_emplace(copy.run.info.id, chosen.copies.size());
      if (is_new) {
        chosen.copies.push_back(std::move(copy));
      } else if (copy.measurements > chosen.copies[entry->second].measurements) {
        chosen.copies[entry->second] = std::move(copy);
      }
    }
  }
  for (const Copy& copy : chosen.copies) sink.add_run(copy.run);
  for (const RunRecord& run : more) sink.add_run(run);
  for (Count file = 0; file < paths.size(); ++file) {
    ChosenCases cases(chosen, file, sink);
    read_results(paths[file], cases);
  }
}

}  // namespace shakedown
