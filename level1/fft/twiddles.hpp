#pragma once

#include <algorithm>
#include <complex>
#include <numbers>
#include <vector>

#include "level1/fft/fft.hpp"

// The tables of the CPU and GPU kernels. The verifier makes its own.
namespace shakedown::fft {

/// Wider than any precision, so that a factor is rounded only once.
using Root = std::complex<long double>;

template <typename T>
Complex<T> rounded(const Root& root) {
  return {static_cast<T>(root.real()), static_cast<T>(root.imag())};
}

/// The powers of w = exp(-2 pi i / n), as w^k = coarse[k / fine.size()] fine[k % fine.size()].
struct Roots {
  explicit Roots(Count n) : fine_bits(static_cast<unsigned>(std::countr_zero(n)) / 2) {
    const long double angle = -2 * std::numbers::pi_v<long double> / n;
    for (Count k = 0; k < Count{1} << fine_bits; ++k) fine.push_back(std::polar(1.0L, angle * k));
    for (Count k = 0; k < n; k += fine.size()) coarse.push_back(std::polar(1.0L, angle * k));
  }

  Root operator()(Count k) const { return coarse[k >> fine_bits] * fine[k & (fine.size() - 1)]; }

  unsigned fine_bits;
  std::vector<Root> coarse;
  std::vector<Root> fine;
};

/// A stage of Stockham's method joins `radix` transforms of length `span` into one. Each stage has
/// the widest radix, except that the last takes what is left.
constexpr Count radix_at(Count span, Count n, Count widest) { return std::min(widest, n / span); }

/// Fills `table`, of n elements, for all the stages. The factor for element k of a stage's
/// transform q, from 1, is at q span + k, so neighbouring butterflies read neighbouring factors.
template <typename T>
void fill_twiddles(Complex<T>* table, Count n, Count widest_radix) {
  const Roots root(n);
  table[0] = {1, 0};
  for (Count span = 1; span < n; span *= widest_radix) {
    const Count radix = radix_at(span, n, widest_radix);
    const Count step = n / (span * radix);
    for (Count q = 1; q < radix; ++q) {
      for (Count k = 0; k < span; ++k) table[q * span + k] = rounded<T>(root(q * k * step));
    }
  }
}

}  // namespace shakedown::fft
