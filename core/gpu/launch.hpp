#pragma once

#include <algorithm>
#include <type_traits>

#include "core/gpu/runtime.hpp"

namespace shakedown::gpu {

/// Grids and blocks have one dimension: a kernel that wants two divides its index.
struct Grid {
  Count blocks;
  unsigned threads;
  Count shared_bytes = 0;  ///< for dynamic_shared()
};

/// HIP takes fewer than 2^32 threads in a launch.
constexpr Count most_blocks(unsigned threads) {
  return std::min<Count>(0x7FFF'FFFF, 0xFFFF'FFFF / threads);
}

/// A block for each piece of work, as far as one launch goes. The kernel must stride by the grid.
constexpr Grid grid_for(Count pieces, unsigned threads) {
  return {std::min(pieces, most_blocks(threads)), threads};
}

/// As many blocks of this kernel as the device holds at once, and no more than `pieces`.
template <typename... Parameters>
Grid resident_grid(void (*kernel)(Parameters...), Count pieces, unsigned threads,
                   const Device& device) {
  make_current(device);
  int per_unit = 0;
  SHAKEDOWN_GPU_CALL(OccupancyMaxActiveBlocksPerMultiprocessor, &per_unit,
                     reinterpret_cast<const void*>(kernel), static_cast<int>(threads), 0);
  return grid_for(std::min(pieces, std::max(per_unit, 1) * device.info().compute_units), threads);
}

/// Queues a kernel. A grid of no blocks does nothing.
template <typename... Parameters>
void launch(void (*kernel)(Parameters...), Grid grid, Stream& stream,
            std::type_identity_t<Parameters>... arguments) {
  if (grid.blocks == 0) return;
  if (grid.blocks > most_blocks(grid.threads)) {
    throw Error("a launch of " + std::to_string(grid.blocks) + " blocks is too large");
  }
  const auto blocks = static_cast<unsigned>(grid.blocks);
  NativeStream queue = native(stream);
  constexpr Count shared_without_asking = 48 * kibibyte;
  if (grid.shared_bytes > shared_without_asking) {
    SHAKEDOWN_GPU_CALL(FuncSetAttribute, reinterpret_cast<const void*>(kernel),
                       SHAKEDOWN_GPU(FuncAttributeMaxDynamicSharedMemorySize),
                       static_cast<int>(grid.shared_bytes));
  }
#if defined(SHAKEDOWN_EMULATED_WARP_SIZE)
  check(emuLaunch([=] { kernel(arguments...); }, blocks, grid.threads, grid.shared_bytes, queue),
        "a launch");
#else
  void* addresses[] = {&arguments..., nullptr};
  SHAKEDOWN_GPU_CALL(LaunchKernel, reinterpret_cast<const void*>(kernel), dim3(blocks),
                     dim3(grid.threads), addresses, grid.shared_bytes, queue);
#endif
}

}  // namespace shakedown::gpu
