#pragma once

#include <algorithm>
#include <cstdint>

#include "level2/hotspot/hotspot.hpp"

// What the CPU and GPU kernels share. Both take several steps in one pass over memory, by loading a
// piece of the grid with a halo that is as wide as the pass is deep.
namespace shakedown::hotspot {

/// A row or a column, which in a halo may lie outside the grid.
using Position = std::int64_t;

/// Where a halo's cell comes from. An insulated edge acts as a mirror, and a step is symmetric even
/// in its rounding, so a mirrored halo stays one and the steps need no test for edges.
constexpr Position mirrored(Position position, Position n) {
  while (position < 0 || position >= n) position = (position < 0 ? -1 : 2 * n - 1) - position;
  return position;
}

/// Cuts a problem's steps into passes, and holds the grid that lies between two of them.
template <typename T>
class Passes {
 public:
  Passes(Device& device, const Problem<T>& problem, Count deepest)
      : steps_(problem.steps),
        deepest_(deepest),
        between_(device, steps_ > deepest ? checked_product({problem.n, problem.n}) : 1) {}

  /// Calls `pass(from, to, steps)` for each, so that the last writes `result`.
  template <typename Pass>
  void run(const T* initial, T* result, const Pass& pass) const {
    const T* from = initial;
    for (Count left = steps_; left > 0;) {
      T* const to = ceil_div(left, deepest_) % 2 == 1 ? result : between_.span().data();
      const Count steps = std::min(left, deepest_);
      pass(from, to, steps);
      from = to;
      left -= steps;
    }
  }

 private:
  Count steps_;
  Count deepest_;
  Buffer<T> between_;
};

}  // namespace shakedown::hotspot
