#pragma once

#include <cstdint>

#include "core/device/kernel.hpp"

namespace shakedown::pathfinder {

using Cost = std::int32_t;

struct Problem {
  Count rows;     ///< at least 1
  Count columns;  ///< at least 1
};

/// For each cell of the wall's last row, the least sum of weights along a path from the first row
/// that moves down, and by at most one column, at each step. No such sum may overflow a Cost. The
/// wall is a whole allocation, row-major.
template <typename Weight>
struct FindPaths
    : Kernel<void(DeviceSpan<const Weight> wall, DeviceSpan<Cost> costs, Stream&), Problem> {};

/// Both kernels go down several rows in one pass, on pieces with a halo as wide as the pass is
/// deep. This calls `pass(from, to, first_row, rows)` for each, so that the last writes `result`.
/// The first has no `from`, and starts from zeros.
template <typename Pass>
void for_each_pass(Count rows, Count deepest, Cost* result, Cost* between, const Pass& pass) {
  const Cost* from = nullptr;
  for (Count row = 0; row < rows; row += deepest) {
    Cost* const to = ceil_div(rows - row, deepest) % 2 == 1 ? result : between;
    pass(from, to, row, rows - row < deepest ? rows - row : deepest);
    from = to;
  }
}

}  // namespace shakedown::pathfinder
