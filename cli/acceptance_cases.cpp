#include "cli/acceptance_cases.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/run_options.hpp"

namespace shakedown::cli {
namespace {

using Settings = decltype(Choices::set);
using Suite = std::vector<SuiteEntry>;

/// GPUs that share a PCIe switch would halve one another's figure.
bool takes_turns(const CaseRequest& request) { return request.benchmark == "level0.bus"; }

SuiteEntry entry(const char* benchmark, Settings settings, std::optional<Count> passes = {}) {
  return {benchmark, {.passes = passes, .set = std::move(settings)}, "the built-in cases"};
}

/// Sizes stay the same for any budget from two minutes up, so that runs can be compared.
class AcceptanceSuite {
 public:
  AcceptanceSuite(const AcceptanceOptions& options, const NodeKind& kind,
                  std::optional<Size> chosen)
      : kind_(kind),
        soak_(options.soak),
        budget_(options.budget / kind.nodes_on_machine),
        size_(chosen.value_or(budget_ < Seconds(120) ? Size::small : Size::automatic)) {}

  Size size() const { return size_; }

  Suite of_host() const {
    // A pass of the three patterns moves twelve times the memory, which is also faulted in.
    constexpr double covered_by_a_core_in_a_second = 100e6;
    constexpr Count cores_that_fill_the_bus = 64;
    const double bytes = 0.1 * budget_.count() * covered_by_a_core_in_a_second *
                         static_cast<double>(std::min(kind_.cores, cores_that_fill_the_bus));
    return {entry("level0.memtest",
                  at_full_size({}, "bytes",
                               {std::to_string(round_up(static_cast<Count>(bytes), gibibyte))}),
                  1),
            entry("level0.stream", {{"kernel", {"copy", "triad"}}}),
            entry("level1.gemm", {{"precision", {"fp64"}}, {"transpose", {"b"}}})};
  }

  Suite all() const {
    Suite suite = kind_.has_gpus ? of_gpus() : of_host();
    const std::vector<std::string> variants = kind_.has_gpus
                                                  ? std::vector<std::string>{"native", "vendor"}
                                                  : std::vector<std::string>{"native"};
    for (const std::string& variant : variants) {
      const std::string bytes = variant == "vendor" ? "1GiB" : "16MiB";
      const auto collective = [&](const char* op, const char* group) {
        Settings settings{{"op", {op}},
                          {"group", {group}},
                          {"variant", {variant}},
                          {"buffer", {variant == "vendor" ? "device" : "host"}}};
        settings["bytes"] = {size_ == Size::tiny ? "4096" : size_ == Size::small ? "1MiB" : bytes};
        suite.push_back(entry("parallel.collectives", settings));
      };
      collective("allreduce", "node");
      collective("allreduce", "job");
      collective("alltoall", "job");
    }
    suite.push_back(links());
    suite.push_back(
        entry("level0.bus", at_full_size({{"direction", {"h2d", "d2h"}}, {"memory", {"pinned"}}},
                                         "bytes", {"256MiB"})));
    suite.push_back(entry("level0.peer", {{"direction", {"out"}}}));
    const Seconds burn = soak_ > Seconds(0) ? soak_ : 0.3 * budget_;
    suite.push_back(entry("level0.burn", {{"duration", {fmt::format("{:.3f}", burn.count())}}}));
    return suite;
  }

 private:
  Settings at_full_size(Settings settings, const char* key, std::vector<std::string> values) const {
    if (size_ == Size::automatic) settings[key] = std::move(values);
    return settings;
  }

  static Suite of_gpus() {
    return {entry("level0.memtest", {}, 1), entry("level0.stream", {{"kernel", {"copy", "triad"}}}),
            entry("level1.gemm", {{"precision", {"fp64", "fp32", "fp16"}}, {"transpose", {"b"}}})};
  }

  SuiteEntry links() const {
    constexpr Seconds of_a_round{2.5};
    std::vector<std::string> buffers{"host"};
    if (kind_.has_gpus) buffers.emplace_back("device");
    const auto rounds =
        static_cast<Count>(0.25 * budget_ / of_a_round / static_cast<double>(buffers.size()));
    return entry(
        "parallel.links",
        {{"buffer", buffers}, {"rounds", {std::to_string(std::clamp<Count>(rounds, 8, 255))}}});
  }

  NodeKind kind_;
  Seconds soak_;
  Seconds budget_;
  Size size_;
};

Suite of_size(Suite suite, Size size) {
  for (SuiteEntry& one : suite) one.choices.size = one.choices.size.value_or(size);
  return suite;
}

/// Of what the command line chose, only the size and the passes apply.
std::vector<CaseRequest> plan_with_sizes(Suite suite, const Choices& overrides) {
  return make_plan({.suite = std::move(suite),
                    .overrides = {.size = overrides.size, .passes = overrides.passes}});
}

}  // namespace

Programme acceptance_programme(const Arguments& arguments, const AcceptanceOptions& options,
                               const NodeKind& kind) {
  PlanRequest request = read_plan_request(arguments, {});
  const AcceptanceSuite ours(options, kind, request.overrides.size);
  Programme programme;
  if (!arguments.has("--suite")) {
    request.suite = of_size(ours.all(), ours.size());
    for (const CaseRequest& one :
         plan_with_sizes(of_size(ours.of_host(), ours.size()), request.overrides))
      programme[Stage::host].push_back({one});
  } else if (options.soak > Seconds(0)) {
    request.suite->push_back(of_size({ours.all().back()}, ours.size()).front());
  }
  for (const CaseRequest& one : make_plan(request))
    add_cases(programme, {one}, arguments.has("--stagger") || takes_turns(one));
  // Nothing else sends between all of a node's GPUs at once.
  for (Task& task : programme[Stage::node_collective])
    task.is_vital = task.request.params.find("variant=vendor") != std::string::npos;
  if (!options.criteria.contract) return programme;
  for (const Clause& clause : options.criteria.contract->clauses) {
    SuiteEntry of_clause{clause.pattern.benchmark, {}, clause.origin};
    for (const auto& [key, value] : clause.pattern.params) of_clause.choices.set[key] = {value};
    const std::vector<CaseRequest> cases = plan_with_sizes({of_clause}, request.overrides);
    if (clause.backend != "cpu" || !kind.has_gpus) {
      add_cases(programme, cases, clause.stagger);
      continue;
    }
    Programme of_host{{Stage::node, programme[Stage::host]}};
    add_cases(of_host, cases, false);
    programme[Stage::host] = of_host[Stage::node];
  }
  return programme;
}

std::vector<CaseRequest> fabric_load() {
  return make_plan(
      {.suite = Suite{entry("parallel.bisection", {{"order", {"random"}}, {"bytes", {"4MiB"}}})}});
}

std::vector<Task> health_tasks(const Arguments& arguments, bool has_gpus) {
  constexpr Count passes = 5;
  PlanRequest request = read_plan_request(arguments, {});
  if (!arguments.has("--suite")) {
    const bool is_full_size = has_gpus && !request.overrides.size;
    const auto large = [&](Settings settings, const char* key, const char* value) {
      if (is_full_size) settings[key] = {value};
      return settings;
    };
    Suite suite{
        entry("level0.memtest", large({{"pattern", {"random"}}}, "bytes", "4GiB"), 1),
        entry("level0.stream", large({{"kernel", {"triad"}}}, "n", "33554432"), passes),
        entry("level1.gemm",
              large({{"precision", {"fp32"}}, {"transpose", {"b"}}, {"variant", {"native"}}}, "n",
                    "2048"),
              passes)};
    if (has_gpus)
      suite.push_back(entry("level0.bus",
                            {{"direction", {"h2d"}},
                             {"memory", {"pinned"}},
                             {"bytes", {is_full_size ? "64MiB" : "4096"}}},
                            passes));
    request.suite = of_size(std::move(suite), Size::small);
  }
  std::vector<Task> tasks;
  for (const CaseRequest& one : make_plan(request)) {
    if (find_benchmark(one.benchmark).runs != Runs::across_ranks)
      tasks.push_back({one, takes_turns(one)});
  }
  if (tasks.empty()) throw UsageError("health uses no MPI, and the suite has no other cases");
  return tasks;
}

}  // namespace shakedown::cli
