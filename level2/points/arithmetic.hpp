#pragma once

#include <cstdint>

// Clustering is chaotic: one point that rounding sends another way changes all that follows. So
// every back end rounds alike. A squared distance is fma(step, step, sum) over the coordinates in
// their order, and sums over points are taken in fixed point.
namespace shakedown::points {

using Label = std::int32_t;
using Fixed = std::int64_t;

/// The scale is a power of two.
constexpr Fixed to_fixed(float value, float scale) { return static_cast<Fixed>(value * scale); }

constexpr float mean_of(Fixed sum, Fixed terms, float scale) {
  return static_cast<float>(static_cast<double>(sum) / static_cast<double>(terms) / scale);
}

}  // namespace shakedown::points
