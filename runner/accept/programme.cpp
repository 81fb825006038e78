#include "runner/accept/programme.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "runner/teams.hpp"

namespace shakedown {
namespace {

Stage stage_of(const CaseRequest& request) {
  const Benchmark& benchmark = find_benchmark(request.benchmark);
  if (benchmark.runs != Runs::across_ranks) return benchmark.heats ? Stage::burn : Stage::node;
  const Scope scope = scope_of(benchmark, Params::decode(request.params));
  return scope == Scope::node   ? Stage::node_collective
         : scope == Scope::link ? Stage::links
                                : Stage::fabric;
}

bool lacks_the_hardware(const Benchmark& benchmark, const Candidate& node) {
  return (benchmark.needs_gpu() && node.backend == "cpu") ||
         (benchmark.runs == Runs::between_gpus && node.devices < 2);
}

}  // namespace

void add_cases(Programme& programme, const std::vector<CaseRequest>& cases, bool stagger) {
  for (const CaseRequest& request : cases) {
    std::vector<Task>& tasks = programme[stage_of(request)];
    const auto same = std::ranges::find_if(
        tasks, [&](const Task& task) { return task.name() == Task{request}.name(); });
    if (same == tasks.end()) {
      tasks.push_back({request, stagger});
    } else {
      same->stagger = same->stagger || stagger;
    }
  }
}

int ranks_for(Stage stage, const Candidate& node) {
  if (!uses_mpi(stage)) return 0;

  if (stage != Stage::node_collective) return std::max(node.devices, 1);
  if (node.backend == "cpu") return node.presence.cores > 1 ? 2 : 0;
  return node.devices > 1 ? node.devices : 0;
}

bool applies(Stage stage, const Candidate& node, Count nodes) {
  if (stage == Stage::host) return !node.backend.empty() && node.backend != "cpu";
  if (stage == Stage::node_collective) return ranks_for(stage, node) > 0;
  return !spans_nodes(stage) || nodes > 1;
}

std::vector<std::string> shortcomings(const Candidate& node, Count nodes,
                                      const Programme& programme, const Ledger& ledger,
                                      bool allows_skips) {
  const std::string advice = " (--allow-skips passes a node without it)";
  std::vector<std::string> reasons;
  std::vector<std::string> unfinished;
  for (const auto& [stage, tasks] : programme) {
    if (!applies(stage, node, nodes)) continue;
    bool is_finished = true;
    std::map<std::string, std::optional<std::string>> only_skipped;
    for (const Task& task : tasks) {
      const Entry::State state = ledger.state(stage, 0, node.address, task);
      is_finished = is_finished && state != Entry::State::due;
      auto& why =
          only_skipped
              .try_emplace(task.request.benchmark, ledger.why_skipped(stage, node.address, task))
              .first->second;
      if (state != Entry::State::skipped) why.reset();
      if (allows_skips) continue;
      if (const std::string part = ledger.left_out(stage, node, task); !part.empty())
        reasons.push_back(part + advice);
      const bool is_real_gpu = node.backend == "cuda" || node.backend == "hip";
      if (task.is_vital && is_real_gpu && state == Entry::State::skipped)
        reasons.push_back(fmt::format("{} is required, and was skipped: {}{}", task.name(),
                                      ledger.why_skipped(stage, node.address, task), advice));
    }
    if (!is_finished) unfinished.emplace_back(name_of(stage));
    for (const auto& [benchmark, why] : only_skipped) {
      if (why && !allows_skips && !lacks_the_hardware(find_benchmark(benchmark), node))
        reasons.push_back(
            fmt::format("{} is required, and was skipped: {}{}", benchmark, *why, advice));
    }
  }
  if (!unfinished.empty())
    reasons.push_back("these stages did not finish: " + join(unfinished, ", "));
  return reasons;
}

}  // namespace shakedown
