#pragma once

#include <string>
#include <vector>

#include "results/compare/differences.hpp"
#include "results/verdict/finding.hpp"

// What changed between old runs and a new one.
namespace shakedown {

/// A speed that moved beyond its noise, or a case that failed.
struct Change {
  Subject subject = Subject::fleet;
  Spot at;  ///< in the new fleet
  Spot peer;
  Category kind;
  Status status = Status::ok;
  std::string message;  ///< of a failure
  double old_value = no_value;
  double new_value = no_value;
  double noise = no_value;  ///< the greatest share that noise would explain
};

/// A case that one side lacks.
struct Absence {
  Category kind;
  std::vector<std::string> places;  ///< none if it is absent everywhere
  std::string reason;               ///< if one is known
  bool blocks_pass = false;
};

struct Comparison {
  Count old_files = 0;
  Count metrics = 0;  ///< that were compared
  std::vector<Difference> differences;
  std::vector<Change> regressions;  ///< failures first, then from the greatest
  std::vector<Change> improvements;
  std::vector<Change> still_failing;
  std::vector<Absence> gone;
  std::vector<Absence> added;

  Ruling ruling() const;
};

/// `old` has one fleet or more, in any order.
Comparison compare(const std::vector<Fleet>& old, const Fleet& now, double least_effect);

}  // namespace shakedown
