#pragma once

#include "core/device/kernel.hpp"

namespace shakedown::hotspot {

/// One time step of a cell at temperature t, whose neighbours are w, e, n and s:
///
///     source = fma(power, p, ambient)
///     t'     = fma(neighbour, (w + e) + (n + s), fma(own, t, source))
///
/// Edges are insulated: a missing neighbour is the cell itself. Every back end rounds exactly as
/// written, and no product is left for a compiler to fuse, so all agree to the bit.
template <typename T>
struct Weights {
  T own;
  T neighbour;
  T power;
  T ambient;
};

template <typename T>
struct Problem {
  Count n;      ///< the side of the grid
  Count steps;  ///< at least 1
  Weights<T> weights;
};

/// The temperature after the problem's steps. The arrays are whole allocations, n x n, row-major.
template <typename T>
struct Simulate : Kernel<void(DeviceSpan<const T> initial, DeviceSpan<const T> power,
                              DeviceSpan<T> temperature, Stream&),
                         Problem<T>> {};

}  // namespace shakedown::hotspot
