#pragma once

#include "core/device/buffer.hpp"
#include "level2/points/arithmetic.hpp"

namespace shakedown::points {

/// The CPU kernels' copy of the points. A tile has a cache line for each coordinate, so that each
/// lane of a vector works on a point of its own. Targets are row-major.
class Tiles {
 public:
  static constexpr Count width = 16;

  Tiles(Device& device, Count capacity, Count dimensions);

  /// Copies one tile from the `n` row-major points. Lanes past the last point are zero.
  void fill(Count tile, const float* rows, Count n) const;

  float coordinate(Count point, Count f) const {
    return start_of(point / width)[f * width + point % width];
  }

  /// The squared distances to each target in turn, `stride` apart.
  void measure(Count tile, const float* targets, Count count, float* distances,
               Count stride) const {
    measure_(start_of(tile), dimensions_, targets, count, distances, stride);
  }

  /// For each lane, the first of the nearest targets.
  void find_nearest(Count tile, const float* targets, Count count, Label* nearest) const {
    find_nearest_(start_of(tile), dimensions_, targets, count, nearest);
  }

 private:
  float* start_of(Count tile) const { return values_.span().data() + tile * dimensions_ * width; }

  Count dimensions_;
  Buffer<float> values_;
  void (*measure_)(const float*, Count, const float*, Count, float*, Count);
  void (*find_nearest_)(const float*, Count, const float*, Count, Label*);
};

}  // namespace shakedown::points
