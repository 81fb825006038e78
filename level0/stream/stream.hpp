#pragma once

#include <cstdint>

#include "core/device/kernel.hpp"

// The arrays must be whole allocations, for their alignment, and of one size.
namespace shakedown::stream {

template <typename T>
using In = DeviceSpan<const T>;
template <typename T>
using Out = DeviceSpan<T>;

/// c = a
template <typename T>
struct Copy : Kernel<void(In<T> a, Out<T> c, Stream&)> {};

/// c = s a
template <typename T>
struct Scale : Kernel<void(In<T> a, T s, Out<T> c, Stream&)> {};

/// c = a + b
template <typename T>
struct Add : Kernel<void(In<T> a, In<T> b, Out<T> c, Stream&)> {};

/// c = a + s b
template <typename T>
struct Triad : Kernel<void(In<T> a, In<T> b, T s, Out<T> c, Stream&)> {};

/// c[i] = s + i mod write_period, which fp32 holds exactly.
template <typename T>
struct Write : Kernel<void(T s, Out<T> c, Stream&)> {};
inline constexpr Count write_period = Count{1} << 20U;

/// sum[0] = a . b. No more than dot_run products are added in T before they join a double.
template <typename T>
struct Dot : Kernel<void(In<T> a, In<T> b, Out<double> sum, Stream&)> {};
inline constexpr Count dot_run = Count{1} << 14U;

/// sum[0] = the sum of the words, modulo 2^32.
struct Read : Kernel<void(In<std::uint32_t> words, Out<std::uint32_t> sum, Stream&)> {};

}  // namespace shakedown::stream
