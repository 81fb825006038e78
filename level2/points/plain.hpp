#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "core/cpu/host_memory.hpp"
#include "core/cpu/threads.hpp"
#include "core/cpu/with_fma.hpp"

namespace shakedown::points {

/// The verifiers' distances, in plain loops. Points lie in blocks, coordinate by coordinate, so
/// that the compiler can vectorise without changing the order of a sum.
class PlainBlocks {
 public:
  static constexpr Count width = 32;
  using Values = std::array<float, width>;

  explicit PlainBlocks(Count dimensions) : dimensions_(dimensions) {}

  void assign(const float* rows, Count n) {
    n_ = n;
    values_.resize(size() * dimensions_);
    cpu::parallel_for(size(), [&](cpu::Range blocks) {
      for (Count i = blocks.begin * width; i < blocks.end * width; ++i) {
        const float* const row = rows + std::min(i, n - 1) * dimensions_;
        Values* const block = &values_[i / width * dimensions_];
        for (Count f = 0; f < dimensions_; ++f) block[f][i % width] = row[f];
      }
    });
  }

  Count size() const { return ceil_div(n_, width); }
  Count points_in(Count block) const { return std::min(width, n_ - block * width); }

  /// Squared. For a function that is SHAKEDOWN_WITH_FMA.
  [[gnu::always_inline]] Values distances(Count block, const float* target) const {
    Values sums{};
    for (Count f = 0; f < dimensions_; ++f) {
      const Values& coordinates = values_[block * dimensions_ + f];
      for (Count i = 0; i < width; ++i) {
        const float step = coordinates[i] - target[f];
        sums[i] = std::fma(step, step, sums[i]);
      }
    }
    return sums;
  }

 private:
  Count dimensions_;
  Count n_ = 0;
  HostVector<Values> values_;
};

}  // namespace shakedown::points
