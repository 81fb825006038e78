#pragma once

#include <vector>

#include "core/benchmark/trace.hpp"

namespace shakedown::report {

/// Means over equal stretches of time from 0. Their width doubles as often as it must to keep them
/// few, so any two timelines can be brought to one grid.
class Timeline {
 public:
  /// Its values change linearly between its points, and `shift` is added to its times.
  void add(const Trace& trace, double shift);
  void widen_to(double width);

  double width() const { return width_; }  ///< in seconds
  Count size() const { return bins_.size(); }
  /// NaN where there was no trace.
  double mean(Count bin) const;

 private:
  struct Bin {
    float sum = 0;
    float seconds = 0;
  };
  static constexpr Count most_bins = 128;

  void add_stretch(double from, double to, double first, double last);

  double width_ = 1.0 / 1024;
  std::vector<Bin> bins_;
};

}  // namespace shakedown::report
