#pragma once

namespace shakedown {

/// Laid out as FFTW, cuFFT and NumPy expect. Unlike std::complex, it works in a GPU kernel, moves
/// in one load, and multiplies without a test for NaN.
template <typename T>
struct alignas(2 * sizeof(T)) Complex {
  T re;
  T im;

  friend constexpr Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend constexpr Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend constexpr Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
};

template <typename T>
inline constexpr bool is_complex = false;
template <typename T>
inline constexpr bool is_complex<Complex<T>> = true;

}  // namespace shakedown
