#include "core/gpu/fft.hpp"
#include "level1/fft/fft.hpp"

namespace shakedown::fft {
namespace {

template <typename T>
typename Fft<T>::Call plan(Device& device, const Problem& problem) {
  constexpr bool is_fp32 = std::is_same_v<T, float>;
  using Element = std::conditional_t<is_fp32, SHAKEDOWN_FFT(Complex), SHAKEDOWN_FFT(DoubleComplex)>;
  problem.check();
  if (problem.n == 1) {
    // A transform of one element is a copy, and needs no plan.
    return [problem](In<T> in, Out<T> out, Stream& stream) {
      check_sizes(problem, in, out);
      copy(in, out, stream);
    };
  }
  const gpu::FftPlan library(device,
                             is_fp32 ? SHAKEDOWN_FFT_CONSTANT(C2C) : SHAKEDOWN_FFT_CONSTANT(Z2Z),
                             problem.n, problem.batch);
  return [problem, library](In<T> in, Out<T> out, Stream& stream) {
    check_sizes(problem, in, out);
    // The calls take no const, but leave the input of a complex transform as it is.
    auto* const from = reinterpret_cast<Element*>(const_cast<Complex<T>*>(in.data()));
    auto* const to = reinterpret_cast<Element*>(out.data());
    const int sign = problem.direction == Direction::forward ? SHAKEDOWN_FFT_CONSTANT(FORWARD)
                                                             : SHAKEDOWN_FFT_INVERSE;
    if constexpr (is_fp32) {
      SHAKEDOWN_FFT_CALL(ExecC2C, library.on(stream), from, to, sign);
    } else {
      SHAKEDOWN_FFT_CALL(ExecZ2Z, library.on(stream), from, to, sign);
    }
  };
}

const Provide<Fft<float>> fp32{plan<float>, "vendor"};
const Provide<Fft<double>> fp64{plan<double>, "vendor"};

}  // namespace
}  // namespace shakedown::fft
