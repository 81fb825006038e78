#pragma once

#include <algorithm>
#include <limits>
#include <string>

#include "core/device/buffer.hpp"
#include "core/gpu/runtime.hpp"

#if defined(__HIP__)
#include <rocprim/rocprim.hpp>
#else
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/version.cuh>
#endif

// One name map over CUB and rocPRIM. As in both, a call with no scratch memory does no work, and
// only sets the bytes that it needs.
namespace shakedown::gpu::prim {

struct Scratch {
  void* data = nullptr;
  Count bytes = 0;
};

#if defined(__HIP__)

template <typename T>
void sum(Scratch& scratch, const T* in, T* out, Count n, NativeStream stream) {
  check(rocprim::reduce(scratch.data, scratch.bytes, in, out, T{}, n, rocprim::plus<T>(), stream),
        "rocprim::reduce");
}

template <typename T>
void inclusive_sum(Scratch& scratch, const T* in, T* out, Count n, NativeStream stream) {
  check(
      rocprim::inclusive_scan(scratch.data, scratch.bytes, in, out, n, rocprim::plus<T>(), stream),
      "rocprim::inclusive_scan");
}

#else

/// Before version 2.8, some of CUB's calls would cut a count to an int without a word.
inline auto item_count(Count n) {
  using Items = std::conditional_t<(CUB_VERSION >= 200800), Count, int>;
  if (n > Count{std::numeric_limits<Items>::max()}) {
    throw Skipped(std::to_string(n) + " elements need CUB 2.8 or later");
  }
  return static_cast<Items>(n);
}

template <typename T>
void sum(Scratch& scratch, const T* in, T* out, Count n, NativeStream stream) {
  check(cub::DeviceReduce::Sum(scratch.data, scratch.bytes, in, out, item_count(n), stream),
        "cub::DeviceReduce::Sum");
}

template <typename T>
void inclusive_sum(Scratch& scratch, const T* in, T* out, Count n, NativeStream stream) {
  check(cub::DeviceScan::InclusiveSum(scratch.data, scratch.bytes, in, out, item_count(n), stream),
        "cub::DeviceScan::InclusiveSum");
}

#endif

/// The scratch memory for one of the calls above. Copies share it.
class Workspace {
 public:
  /// `ask(Scratch&)` makes the call, with the count that it will have and any pointers.
  template <typename Ask>
  Workspace(Device& device, const Ask& ask) : bytes_(device, bytes_needed(device, ask)) {}

  Scratch scratch() const { return {bytes_.span().data(), bytes_.span().size()}; }

 private:
  template <typename Ask>
  static Count bytes_needed(const Device& device, const Ask& ask) {
    make_current(device);
    Scratch none;
    ask(none);
    return std::max<Count>(none.bytes, 1);  // a null pointer would make every call a question
  }

  Buffer<unsigned char> bytes_;
};

}  // namespace shakedown::gpu::prim
