#pragma once

#include <span>

#include "core/base/random.hpp"
#include "level1/fft/fft.hpp"

namespace shakedown::fft {

/// The input, by index. Both parts are random in [-1, 1).
template <typename T>
struct Signal {
  Random random;

  Complex<T> operator()(Count i) const {
    return {random.centered<T>(2 * i), random.centered<T>(2 * i + 1)};
  }
};

/// Recomputes every transform in fp64, and throws WrongResult if any element is further from that
/// than rounding explains.
template <typename T>
void verify(const Problem& problem, const Signal<T>& signal, std::span<const Complex<T>> found);

}  // namespace shakedown::fft
