#pragma once

#include "core/device/kernel.hpp"

namespace shakedown::reduction {

template <typename T>
using In = DeviceSpan<const T>;
template <typename T>
using Out = DeviceSpan<T>;

/// sum[0] = the sum of `in`, added in any order. It is planned for a number of elements, which may
/// be 0, and `in` may be any part of an array. The calls of one plan share a workspace, so they
/// must not run at the same time.
template <typename T>
struct Reduce : Kernel<void(In<T> in, Out<T> sum, Stream&), Count> {
  static constexpr std::string_view library = "prim";
};

template <typename T>
void check_sizes(Count n, In<T> in, Out<T> sum) {
  if (in.size() != n || sum.size() != 1) {
    throw Error("the arrays of a reduction do not have the sizes that it was planned for");
  }
}

}  // namespace shakedown::reduction
