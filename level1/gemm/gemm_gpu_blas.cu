#include "core/gpu/blas.hpp"
#include "level1/gemm/gemm.hpp"

namespace shakedown::gemm {
namespace {

template <typename T, typename... Arguments>
void blas_gemm(Arguments... arguments) {
  if constexpr (std::is_same_v<T, float>) {
    SHAKEDOWN_BLAS_CALL(Sgemm, arguments...);
  } else {
    SHAKEDOWN_BLAS_CALL(Dgemm, arguments...);
  }
}

template <typename T>
typename Gemm<T>::Call plan(Device& device, const Problem& problem) {
  const BlasProblem blas(problem);
  const gpu::Blas library(device);
  return [problem, blas, library](In<T> a, In<T> b, Out<T> c, Stream& stream) {
    check_sizes(problem, a, b, c);
    if (c.empty()) return;
    if (problem.k == 0) return stream.fill_bytes(c.data(), 0, c.size_bytes());
    const auto operation = [&](Transpose operand) {
      return problem.transpose == operand ? SHAKEDOWN_BLAS_CONSTANT(OP_T)
                                          : SHAKEDOWN_BLAS_CONSTANT(OP_N);
    };
    const T one = 1;
    const T zero = 0;
    // The library is column-major, and sees each matrix transposed: C' = op(B)' op(A)'.
    blas_gemm<T>(library.on(stream), operation(Transpose::b), operation(Transpose::a), blas.n,
                 blas.m, blas.k, &one, b.data(), blas.b_stride, a.data(), blas.a_stride, &zero,
                 c.data(), blas.c_stride);
  };
}

const Provide<Gemm<float>> fp32{plan<float>, "vendor"};
const Provide<Gemm<double>> fp64{plan<double>, "vendor"};

}  // namespace
}  // namespace shakedown::gemm
