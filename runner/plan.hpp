#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/benchmark/benchmark.hpp"
#include "runner/protocol.hpp"

// From what a user asked for to the list of cases.
namespace shakedown {

inline constexpr Count most_cases = 100'000;
inline constexpr Count most_passes = 1'000'000;

/// How to run some benchmarks: the command line, or one [[case]] of a suite.
struct Choices {
  std::optional<Size> size;
  std::optional<Count> passes;
  std::map<std::string, std::vector<std::string>> set;
  std::vector<std::string> inputs;
};

struct SuiteEntry {
  std::string selector;
  Choices choices;
  std::string origin;  ///< FILE:LINE, for errors
};

/// A tier, a name, a name without its tier, or a glob. Throws UsageError if it selects nothing.
std::vector<const Benchmark*> select_benchmarks(const std::string& selector);
/// Each once, in the order asked for.
std::vector<const Benchmark*> select_benchmarks(const std::vector<std::string>& selectors);

/// Throws UsageError.
Count parse_passes(const std::string& text);

/// Adds "KEY=V[,V...]". Throws UsageError.
void add_setting(Choices& choices, const std::string& setting);

struct PlanRequest {
  std::vector<std::string> selectors;
  std::optional<std::vector<SuiteEntry>> suite;  ///< which the selectors then filter
  Choices overrides;
  bool first_case_only = false;
};

/// The cases in the order they run, with automatic sizes still "auto". It reads every input file
/// through, so that a fault in one is found before anything runs. Throws UsageError.
std::vector<CaseRequest> make_plan(const PlanRequest& request);

/// A case's parameters on one model of device, with numbers for "auto".
Params resolve_params(const CaseRequest& request, const Model& model);

/// How long a case is meant to go on, which its timeout does not count.
Seconds meant_to_last(const CaseRequest& request, const std::string& backend);

/// The value of `input` for these files.
std::string input_identity(const std::vector<std::string>& files);

}  // namespace shakedown
