#pragma once

#include <bit>
#include <string>

#include "core/base/complex.hpp"
#include "core/device/kernel.hpp"

namespace shakedown::fft {

template <typename T>
using In = DeviceSpan<const Complex<T>>;
template <typename T>
using Out = DeviceSpan<Complex<T>>;

enum class Direction { forward, inverse };

/// An index within one transform fits 32 bits.
inline constexpr Count longest = Count{1} << 30U;

/// `batch` transforms, one after another, each of `n` elements.
struct Problem {
  Count n = 1;
  Count batch = 1;
  Direction direction = Direction::forward;

  Count size() const { return checked_product({batch, n}); }

  /// Throws if it cannot be planned.
  void check() const {
    if (!std::has_single_bit(n) || n > longest || batch == 0) {
      throw Error("cannot plan " + std::to_string(batch) + " transforms of length " +
                  std::to_string(n));
    }
  }
};

/// out[k] = the sum over j of in[j] exp(-2 pi i j k / n), with +2 pi for the inverse. Neither is
/// scaled. The arrays do not overlap. The calls of one plan share a workspace, so they must not run
/// at the same time.
template <typename T>
struct Fft : Kernel<void(In<T> in, Out<T> out, Stream&), Problem> {
  static constexpr std::string_view library = "fft";
};

template <typename T>
void check_sizes(const Problem& problem, In<T> in, Out<T> out) {
  if (in.size() != problem.size() || out.size() != in.size()) {
    throw Error("the arrays of a Fourier transform do not have the size that it was planned for");
  }
}

}  // namespace shakedown::fft
