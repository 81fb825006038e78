#include <cblas.h>
#include <sched.h>

#include <array>
#include <vector>

#include "core/cpu/threads.hpp"
#include "level1/gemm/gemm.hpp"

// Some builds of OpenBLAS declare it and do not define it.
#pragma weak openblas_setaffinity

namespace shakedown::gemm {
namespace {

/// Room for the 8192 processors that Linux can have.
using Affinity = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

/// Gives OpenBLAS as many threads as we have, on the same cores. Left to the scheduler, one of them
/// may share the core to which the caller is pinned, and all the others then wait for it.
void match_our_threads() {
  {
    const cpu::Unpinned unpinned;
    openblas_set_num_threads(static_cast<int>(cpu::thread_count()));
  }
  // A build for OpenMP runs on our threads themselves.
  if (openblas_get_parallel() != OPENBLAS_THREAD || &openblas_setaffinity == nullptr) return;

  // As for our own threads, this is best effort: affinity may be forbidden.
  std::vector<Affinity> ours(cpu::thread_count());
  cpu::parallel_for(ours.size(), [&](cpu::Range thread) {
    sched_getaffinity(0, sizeof(Affinity), ours[thread.begin].data());
  });
  // The caller is our first thread, and the last of OpenBLAS's.
  const Count threads = std::min<Count>(openblas_get_num_threads(), ours.size());
  for (Count thread = 1; thread < threads; ++thread) {
    openblas_setaffinity(static_cast<int>(thread - 1), sizeof(Affinity), ours[thread].data());
  }
}

template <typename T, auto blas_gemm>
typename Gemm<T>::Call plan(Device& /*device*/, const Problem& problem) {
  match_our_threads();
  return [problem, blas = BlasProblem(problem)](In<T> a, In<T> b, Out<T> c, Stream& /*stream*/) {
    check_sizes(problem, a, b, c);
    const auto operation = [&](Transpose operand) {
      return problem.transpose == operand ? CblasTrans : CblasNoTrans;
    };
    blas_gemm(CblasRowMajor, operation(Transpose::a), operation(Transpose::b), blas.m, blas.n,
              blas.k, 1, a.data(), blas.a_stride, b.data(), blas.b_stride, 0, c.data(),
              blas.c_stride);
  };
}

const Provide<Gemm<float>> fp32{plan<float, cblas_sgemm>, "vendor"};
const Provide<Gemm<double>> fp64{plan<double, cblas_dgemm>, "vendor"};

}  // namespace
}  // namespace shakedown::gemm
