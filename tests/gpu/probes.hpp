#pragma once

#include <cstdint>

#include "core/device/kernel.hpp"

namespace shakedown::testing {

enum class Probe {
  block_sums,  ///< out[b] = the sum of block b's inputs
  reverse,     ///< each block's inputs, reversed through 60 KiB of dynamic shared memory
  votes,       ///< out[i] = how many of the 32 inputs around i are odd
  chain,       ///< out[b] = b + 1, each block waiting for the one before it; out must be zero
  // Faulty on purpose, for the emulator alone.
  sums_without_barrier,
  sums_for_32_lanes,
  sums_for_64_lanes,
  shared_overrun,
  global_overrun,
  divergent_barrier,
  too_much_shared,
  too_many_threads,
};

inline constexpr unsigned probe_threads = 256;

/// `in` is whole blocks.
struct RunProbe
    : Kernel<void(Probe, DeviceSpan<const unsigned> in, DeviceSpan<unsigned> out, Stream&)> {
  static constexpr std::string_view library = "probes";
};

}  // namespace shakedown::testing
