#pragma once

#include <string>
#include <vector>

#include "results/fleet.hpp"

// From good runs to a baseline.
namespace shakedown {

/// What one population is expected to reach.
struct Lesson {
  const Category* kind = nullptr;
  Count job_ranks = 0;
  double expected = 0;
  int tolerance_percent = 0;
  Count measurements = 0;                    ///< without the outliers
  std::vector<const Observation*> outliers;  ///< they miss the rule
  bool is_of_slowest_links = false;          ///< there are faster kinds of link too
};

struct Lessons {
  std::vector<Lesson> all;
  std::vector<Spot> failed;  ///< devices and nodes that were left out of all
};

/// The result points into the fleet.
Lessons learn_baseline(const Fleet& fleet, double least_tolerance);

/// What read_baseline reads.
std::string baseline_toml(const Lessons& lessons, const Fleet& fleet);
/// How much was learnt, and what was left out.
std::string lessons_text(const Lessons& lessons, const Fleet& fleet);

}  // namespace shakedown
