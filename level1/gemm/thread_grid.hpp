#pragma once

#include "core/base/count.hpp"

namespace shakedown::gemm {

/// How C is cut into one rectangle for each thread.
struct ThreadGrid {
  Count rows = 1;
  Count columns = 1;
  constexpr Count size() const { return rows * columns; }
};

/// The grid of at most `threads` whose slowest thread ends first, for an m x n C made of whole
/// tiles. A thread computes its rectangle's area, and packs its height and its width.
constexpr ThreadGrid choose_thread_grid(Count m, Count n, Count tile_rows, Count tile_columns,
                                        Count threads) {
  constexpr Count packing_cost = 16;  // of one element, in multiply-adds
  ThreadGrid best;
  Count least_cost = ~Count{0};
  for (Count rows = 1; rows <= threads; ++rows) {
    const Count columns = threads / rows;
    const Count height = round_up(ceil_div(m, rows), tile_rows);
    const Count width = round_up(ceil_div(n, columns), tile_columns);
    const Count cost = height * width + packing_cost * (height + width);
    if (cost < least_cost) {
      least_cost = cost;
      best = {rows, columns};
    }
  }
  return best;
}

}  // namespace shakedown::gemm
