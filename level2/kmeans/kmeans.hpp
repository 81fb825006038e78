#pragma once

#include "core/device/kernel.hpp"
#include "level2/points/arithmetic.hpp"

namespace shakedown::kmeans {

using points::Fixed;
using points::Label;

inline constexpr Count most_centers = 4096;

struct Problem {
  Count n;
  Count dimensions;
  Count k;  ///< at most n
  Count most_passes;
};

struct Arrays {
  DeviceSpan<const float> points;
  DeviceSpan<const float> scales;  ///< of the fixed-point sums of each coordinate
  DeviceSpan<float> centers;
  DeviceSpan<Label> labels;
  DeviceSpan<std::int32_t> passes;  ///< one number
};

/// Lloyd's method, from the first k points. A pass gives each point to the first of its nearest
/// centres, and then moves each centre that has points to their mean. The last pass is the first in
/// which no label changes. A GPU's call waits now and then, to learn whether that has come.
struct Cluster : Kernel<void(const Arrays&, Stream&), Problem> {};

}  // namespace shakedown::kmeans
