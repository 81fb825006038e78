#pragma once

#include "results/rules/target.hpp"
#include "results/verdict/finding.hpp"

namespace shakedown {

inline constexpr Count largest_baseline = 16 * mebibyte;

/// It has `expected`, or else `floor`, `ceiling` or both.
struct Rule : Target {
  std::optional<Quantity> floor;
  std::optional<Quantity> ceiling;
  std::optional<Quantity> expected;
  Quantity tolerance{5, "%"};  ///< on the bad side of `expected`; on both if it has none
  Count job_ranks = 0;         ///< if not 0, it holds only in runs of so many ranks
};

struct Baseline {
  std::vector<Rule> rules;
};

/// Throws InputError.
Baseline read_baseline(const std::string& path);
/// Throws InputError for a benchmark or metric that neither shakedown nor the fleet has.
void judge_by_baseline(const Fleet& fleet, const Baseline& baseline, Dossier& dossier);
/// Throws now what judging the results of a run would throw later.
void check_before_running(const Baseline& baseline);

}  // namespace shakedown
