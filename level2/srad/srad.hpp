#pragma once

#include <cmath>

#include "core/device/kernel.hpp"

// Speckle-reducing anisotropic diffusion, after Yu and Acton. A pixel j differs from its neighbours
// by n, s, w and e; a missing neighbour is the pixel itself. Every back end rounds a step exactly
// as written here, and no product is left for a compiler to fuse, so all agree to the bit.
namespace shakedown::srad {

struct Problem {
  Count width;
  Count height;
  Count window_width;  ///< of the corner, at the top left, in which the speckle is measured
  Count window_height;
  Count steps;  ///< at least 1
  float gain;   ///< lambda / 4
};

/// A flat window has no speckle, and the method would divide zero by zero.
inline constexpr double least_speckle = 0x1p-30;

/// The variance of the window over the square of its mean.
constexpr float speckle_of(double sum, double sum_of_squares, double pixels) {
  const double speckle = sum_of_squares * pixels / (sum * sum) - 1;
  return static_cast<float>(speckle < least_speckle ? least_speckle : speckle);
}

/// The coefficient of diffusion, 1 / (1 + (q^2 - speckle) / (speckle (1 + speckle))) but at most 1,
/// with q^2 = (8 sum d^2 - (sum d)^2) / (4 j + sum d)^2. Rearranged, it takes one division.
template <typename T>
constexpr T coefficient(T j, T n, T s, T w, T e, T speckle) {
  const T sum = (n + s) + (w + e);
  const T squares = std::fma(n, n, std::fma(s, s, std::fma(w, w, e * e)));
  const T around = std::fma(T{4}, j, sum);
  const T level = around * around;
  const T variation = std::fma(-sum, sum, 8 * squares);
  const T c =
      std::fma(speckle, speckle, speckle) * level / std::fma(speckle * speckle, level, variation);
  return c < 1 ? c : 1;
}

/// The pixel after a step, from its own coefficient and those to its south and east.
template <typename T>
constexpr T diffused(T j, T n, T s, T w, T e, T own, T south, T east, T gain) {
  return std::fma(gain, std::fma(own, n + w, std::fma(south, s, east * e)), j);
}

/// Gives the image after the problem's steps, and the speckle that each step began with. The images
/// are whole allocations, row-major.
struct Despeckle : Kernel<void(DeviceSpan<const float> initial, DeviceSpan<float> image,
                               DeviceSpan<float> speckle, Stream&),
                          Problem> {};

}  // namespace shakedown::srad
