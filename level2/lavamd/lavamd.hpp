#pragma once

#include <numbers>

#include "core/device/kernel.hpp"

namespace shakedown::lavamd {

inline constexpr unsigned box_particles = 100;
/// The numbers of a particle (v, x, y, z), and of what acts on it (potential, and force along x, y
/// and z).
inline constexpr unsigned components = 4;
/// Rodinia's 2 alpha^2.
inline constexpr double decay = 0.5;
inline constexpr double decay_in_base_2 = decay * std::numbers::log2e;
/// A kernel may take any smaller e (below) to be 2 to this power.
inline constexpr double lowest_exponent = -900;

/// A box and those beside it, along one of the axes.
struct Adjacent {
  constexpr Adjacent(Count box, Count n)
      : begin(box > 0 ? box - 1 : 0), end(box + 1 < n ? box + 2 : n) {}
  Count begin;
  Count end;
};

/// Particles lie box by box in a cube of n x n x n boxes. Particle i, at r_i, meets every particle
/// j of its own box, itself included, and of the up to 26 around it:
///
///     e            = exp(-decay (v_i + v_j - r_i . r_j))
///     potential_i += q_j e
///     force_i     += 2 q_j e (r_i - r_j)
///
/// It is set up with n. The arrays are whole allocations.
struct Forces : Kernel<void(DeviceSpan<const double> particles, DeviceSpan<const double> charges,
                            DeviceSpan<double> forces, Stream&),
                       Count> {};

}  // namespace shakedown::lavamd
