#pragma once

#include <cmath>
#include <limits>
#include <mutex>
#include <string>

#include "core/base/count.hpp"

namespace shakedown {

/// A right answer, and how far rounding may move it.
struct Expected {
  double value = 0;
  double tolerance = 0;
};

/// NaN never matches, and nor does anything if the tolerance is not finite.
inline bool matches(double found, Expected expected) {
  return std::abs(found - expected.value) <= expected.tolerance &&
         std::isfinite(expected.tolerance);
}

/// The largest relative error of one rounded operation.
template <typename T>
inline constexpr double unit_roundoff = std::numeric_limits<T>::epsilon() / 2;

/// Collects, from several threads, the wrong elements of an array.
class Mismatches {
 public:
  /// `count` elements are wrong, of which `index` is the first.
  void add(Count count, Count index, double found, Expected expected);
  /// Throws WrongResult if there are any.
  void check(const std::string& array, Count size) const;

 private:
  std::mutex mutex_;
  Count count_ = 0;
  Count first_ = 0;
  double found_ = 0;
  Expected expected_;
};

}  // namespace shakedown
