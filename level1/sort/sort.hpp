#pragma once

#include <cstdint>

#include "core/device/kernel.hpp"

namespace shakedown::sort {

/// A key or a value.
using Word = std::uint32_t;
inline constexpr unsigned key_bits = 32;

template <typename T>
struct Pairs {
  DeviceSpan<T> keys;
  DeviceSpan<T> values;
};
using In = Pairs<const Word>;
using Out = Pairs<Word>;

/// Puts the pairs in ascending order of key; those with equal keys keep their order. It is planned
/// for a number of pairs, which may be 0. No two of the arrays overlap. The calls of one plan share
/// a workspace, so they must not run at the same time.
struct Sort : Kernel<void(In, Out, Stream&), Count> {
  static constexpr std::string_view library = "prim";
};

inline void check_sizes(Count n, In in, Out out) {
  if (in.keys.size() != n || in.values.size() != n || out.keys.size() != n ||
      out.values.size() != n) {
    throw Error("the arrays of a sort do not have the size that it was planned for");
  }
}

}  // namespace shakedown::sort
