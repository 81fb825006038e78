#pragma once

#include <cstddef>

// The tighter of NVIDIA's and AMD's limits, on a very small device.
namespace emu {

inline constexpr unsigned warp_size = SHAKEDOWN_EMULATED_WARP_SIZE;
inline constexpr unsigned most_threads_in_block = 1024;
inline constexpr std::size_t most_static_shared_bytes = 48 << 10;
inline constexpr std::size_t most_shared_bytes = 64 << 10;
inline constexpr int multiprocessors = 2;
inline constexpr int blocks_per_multiprocessor = 2;
inline constexpr std::size_t device_memory_bytes = std::size_t{16} << 30;

}  // namespace emu
