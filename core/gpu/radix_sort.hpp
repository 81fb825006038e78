#pragma once

#include "core/device/buffer.hpp"
#include "core/gpu/runtime.hpp"

// One name map over the radix sorts of CUB and rocPRIM, which take the same arguments.
#if defined(__HIP__)
#include <rocprim/device/device_radix_sort.hpp>
#define SHAKEDOWN_SORT_PAIRS rocprim::radix_sort_pairs
#define SHAKEDOWN_SORT_PAIRS_NAME "rocprim::radix_sort_pairs"
#else
#include <cub/device/device_radix_sort.cuh>
#define SHAKEDOWN_SORT_PAIRS cub::DeviceRadixSort::SortPairs
#define SHAKEDOWN_SORT_PAIRS_NAME "cub::DeviceRadixSort::SortPairs"
#endif

namespace shakedown::gpu {

/// The library's stable, out-of-place sort of `size` pairs. Copies share its workspace.
template <typename Key, typename Value>
class RadixSort {
 public:
  RadixSort(Device& device, Count size)
      : size_(size), workspace_(device, workspace_bytes(device, size)) {}

  void operator()(const Key* keys, Key* sorted_keys, const Value* values, Value* sorted_values,
                  Stream& stream) const {
    if (size_ == 0) return;
    Count bytes = workspace_.span().size();
    call(workspace_.span().data(), bytes, keys, sorted_keys, values, sorted_values, size_,
         native(stream));
  }

 private:
  /// With no workspace the library only sets `bytes`.
  static void call(void* workspace, Count& bytes, const Key* keys, Key* sorted_keys,
                   const Value* values, Value* sorted_values, Count size, NativeStream stream) {
    constexpr int key_bits = 8 * sizeof(Key);
    check(SHAKEDOWN_SORT_PAIRS(workspace, bytes, keys, sorted_keys, values, sorted_values, size, 0,
                               key_bits, stream),
          SHAKEDOWN_SORT_PAIRS_NAME);
  }

  static Count workspace_bytes(const Device& device, Count size) {
    make_current(device);
    Count bytes = 0;
    if (size > 0) call(nullptr, bytes, nullptr, nullptr, nullptr, nullptr, size, nullptr);
    return bytes;
  }

  Count size_;
  Buffer<unsigned char> workspace_;
};

}  // namespace shakedown::gpu
