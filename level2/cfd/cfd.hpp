#pragma once

#include <cstdint>

#include "core/device/kernel.hpp"

namespace shakedown::cfd {

inline constexpr unsigned faces = 4;
inline constexpr unsigned axes = 3;
/// Of a cell: density, momentum along each axis, and energy, each for a unit of volume.
inline constexpr unsigned variables = axes + 2;
inline constexpr unsigned energy = axes + 1;

/// A cell from 0, or one of the two boundaries.
using Neighbour = std::int32_t;
inline constexpr Neighbour wall = -1;
inline constexpr Neighbour far_field = -2;

inline constexpr float heat_ratio = 1.4F;
inline constexpr float smoothing = 0.2F;
inline constexpr unsigned stages = 3;

/// Density 1.4 and pressure 1, at Mach 1.2 along x.
constexpr float free_stream(unsigned variable) {
  return variable == 0 ? 1.4F : variable == 1 ? 1.68F : variable == energy ? 3.508F : 0;
}

/// The arrays are whole allocations, and are filled before a kernel is set up.
struct Problem {
  DeviceSpan<const Neighbour> neighbours;  ///< cells x faces
  DeviceSpan<const float> normals;         ///< cells x faces x axes: outward, as long as the area
  DeviceSpan<const float> paces;
  bool steps_locally;
  Count steps;  ///< at least 1
};

/// The state, cells x variables, after the problem's steps. With U a state, F its flux, and w its
/// speed plus that of sound, what leaves cell i through a face with normal n is:
///
///     to cell j          n . (F_i + F_j) / 2 + smoothing |n| (w_i + w_j) (U_i - U_j) / 2
///     to the far field   n . (F_i + F_free_stream) / 2
///     at a wall          n p_i, of momentum alone
///
/// Stage s = 0, 1, 2 of a step makes U_start - factor outflow(U) / (4 - s) of the last stage's U.
/// The factor is the cell's pace, divided by w_start if it steps locally.
struct Advance
    : Kernel<void(DeviceSpan<const float> initial, DeviceSpan<float> state, Stream&), Problem> {};

}  // namespace shakedown::cfd
