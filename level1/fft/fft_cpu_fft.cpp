// Our threads share the batch, and each calls FFTW's serial plan on its own transforms.
#include <fftw3.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "core/cpu/threads.hpp"
#include "level1/fft/fft.hpp"

namespace shakedown::fft {
namespace {

/// Measuring would take minutes for a long transform. FFTW then keeps the best plan so far.
constexpr double planning_seconds = 1;
/// One call takes at least this many elements, which hides its overhead.
constexpr Count elements_in_call = 4096;
/// A plan that uses SIMD needs its arrays aligned to this.
constexpr Count simd_alignment = 16;

template <typename T>
struct Fftw;
template <>
struct Fftw<float> {
  using Element = fftwf_complex;
  static constexpr auto set_timelimit = fftwf_set_timelimit;
  static constexpr auto plan = fftwf_plan_many_dft;
  static constexpr auto execute = fftwf_execute_dft;
  static constexpr auto destroy = fftwf_destroy_plan;
};
template <>
struct Fftw<double> {
  using Element = fftw_complex;
  static constexpr auto set_timelimit = fftw_set_timelimit;
  static constexpr auto plan = fftw_plan_many_dft;
  static constexpr auto execute = fftw_execute_dft;
  static constexpr auto destroy = fftw_destroy_plan;
};

/// FFTW's calls take no const, but leave the input of a complex transform as it is.
template <typename T>
auto* elements(const Complex<T>* data) {
  return reinterpret_cast<typename Fftw<T>::Element*>(const_cast<Complex<T>*>(data));
}

template <typename T>
auto measure_plan(Device& device, const Problem& problem) {
  // Measuring overwrites the arrays.
  const Buffer<Complex<T>> in(device, problem.size());
  const Buffer<Complex<T>> out(device, problem.size());
  const int n = static_cast<int>(problem.n);
  const bool stays_aligned = problem.size() * sizeof(Complex<T>) % simd_alignment == 0;
  Fftw<T>::set_timelimit(planning_seconds);
  auto* const plan =
      Fftw<T>::plan(1, &n, static_cast<int>(problem.batch), elements(in.span().data()), nullptr, 1,
                    n, elements(out.span().data()), nullptr, 1, n,
                    problem.direction == Direction::forward ? FFTW_FORWARD : FFTW_BACKWARD,
                    FFTW_MEASURE | (stays_aligned ? 0 : FFTW_UNALIGNED));
  if (plan == nullptr) throw Error("FFTW has no plan for a length of " + std::to_string(n));
  return std::shared_ptr<std::remove_pointer_t<decltype(plan)>>(plan, Fftw<T>::destroy);
}

template <typename T>
typename Fft<T>::Call plan(Device& device, const Problem& problem) {
  problem.check();
  const Count group = ceil_div(std::min(problem.size(), elements_in_call), problem.n);
  const Count rest = problem.batch % group;
  const auto whole = measure_plan<T>(device, {problem.n, group, problem.direction});
  const auto last =
      rest == 0 ? whole : measure_plan<T>(device, {problem.n, rest, problem.direction});
  return [=](In<T> in, Out<T> out, Stream& /*stream*/) {
    check_sizes(problem, in, out);
    if (reinterpret_cast<std::uintptr_t>(in.data()) % simd_alignment != 0 ||
        reinterpret_cast<std::uintptr_t>(out.data()) % simd_alignment != 0) {
      throw Error("the arrays are not aligned as FFTW's plan needs");
    }
    const auto transform_share = [&](cpu::Range share) {
      for (Count t = share.begin; t < share.end; t += group) {
        Fftw<T>::execute((t + group <= share.end ? whole : last).get(),
                         elements(&in[t * problem.n]), elements(&out[t * problem.n]));
      }
    };
    cpu::parallel_for(problem.batch, transform_share, group);
  };
}

const Provide<Fft<float>> fp32{plan<float>, "vendor"};
const Provide<Fft<double>> fp64{plan<double>, "vendor"};

}  // namespace
}  // namespace shakedown::fft
