#pragma once

#include <string>
#include <vector>

#include "results/report/cells.hpp"

namespace shakedown::report {

/// Follows the speeds of the newest file through others: their range, and the places that are
/// worst now. It keeps no other value, so its size does not depend on the fleet's.
class Trends {
 public:
  /// `newest` must outlive it.
  explicit Trends(const Fleet& newest);

  /// From the oldest, and at last the newest itself.
  void add(const Fleet& fleet);

  /// {times, metrics}, where each names its population of the newest.
  std::string json() const;

 private:
  struct Line {
    Place place;
    std::vector<double> values;
  };
  struct Trend {
    Count population = 0;
    std::vector<Line> worst;
    std::vector<double> least, median, most;
  };

  const Fleet& newest_;
  std::vector<Trend> trends_;
  std::vector<std::string> times_;
};

}  // namespace shakedown::report
