#pragma once

#include "core/device/kernel.hpp"

namespace shakedown::scan {

template <typename T>
using In = DeviceSpan<const T>;
template <typename T>
using Out = DeviceSpan<T>;

/// out[i] = start + in[0] + ... + in[i], added in any order. Where an array is spread over ranks,
/// `start` is the sum of the earlier ranks' parts.
///
/// It is planned for a number of elements, which may be 0. `in` and `out` may be any parts of
/// arrays, and must not overlap. The calls of one plan share a workspace, so they must not run at
/// the same time.
template <typename T>
struct Scan : Kernel<void(T start, In<T> in, Out<T> out, Stream&), Count> {
  static constexpr std::string_view library = "prim";
};

template <typename T>
void check_sizes(Count n, In<T> in, Out<T> out) {
  if (in.size() != n || out.size() != n) {
    throw Error("the arrays of a scan do not have the size that it was planned for");
  }
}

}  // namespace shakedown::scan
