// Memory bandwidth is the only limit. Resident blocks stride over contiguous tiles, and each thread
// issues several 16-byte loads before it uses any. One block then adds the blocks' sums: with no
// atomics, the order of additions is the same in every call.
#include <cstdint>

#include "core/gpu/gpu.hpp"
#include "level1/reduction/reduction.hpp"

namespace shakedown::reduction {
namespace {

using gpu::Pack;

constexpr unsigned threads = 256;
constexpr unsigned packs = 4;  // for each thread and tile

template <typename T>
constexpr Count tile_size = Count{threads} * packs * Pack<T>::size;

/// The elements before the first that a Pack may start at.
template <typename T>
__device__ __forceinline__ Count unaligned_head(const T* in, Count n) {
  const Count past = reinterpret_cast<std::uintptr_t>(in) % sizeof(Pack<T>) / sizeof(T);
  const Count head = (Pack<T>::size - past) % Pack<T>::size;
  return head < n ? head : n;
}

/// sums[b] = the sum of block b's part of `in`.
template <typename T>
__global__ void __launch_bounds__(threads)
    sum_kernel(const T* __restrict__ in, Count n, T* __restrict__ sums) {
  const Count head = unaligned_head(in, n);
  const auto* const body = reinterpret_cast<const Pack<T>*>(in + head);
  const Count tiles = (n - head) / tile_size<T>;
  T sum = gpu::global_thread() < head ? in[gpu::global_thread()] : T{};
  for (Count tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const Pack<T>* const first = body + tile * threads * packs + threadIdx.x;
    Pack<T> x[packs];
    SHAKEDOWN_UNROLL
    for (unsigned p = 0; p < packs; ++p) x[p] = first[p * threads];
    T run = 0;
    SHAKEDOWN_UNROLL
    for (unsigned p = 0; p < packs; ++p) {
      SHAKEDOWN_UNROLL
      for (unsigned k = 0; k < Pack<T>::size; ++k) run += x[p][k];
    }
    sum += run;
  }
  for (Count i = head + tiles * tile_size<T> + gpu::global_thread(); i < n;
       i += gpu::grid_threads()) {
    sum += in[i];
  }
  sum = gpu::block_sum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

template <typename T>
typename Reduce<T>::Call plan(Device& device, const Count& n) {
  const Count tiles = std::max<Count>(ceil_div(n, tile_size<T>), 1);
  const gpu::Grid grid = gpu::resident_grid(sum_kernel<T>, tiles, threads, device);
  const Buffer<T> block_sums(device, grid.blocks);
  return [n, grid, block_sums](In<T> in, Out<T> sum, Stream& stream) {
    check_sizes(n, in, sum);
    if (grid.blocks == 1) return gpu::launch(sum_kernel<T>, grid, stream, in.data(), n, sum.data());
    T* const sums = block_sums.span().data();
    gpu::launch(sum_kernel<T>, grid, stream, in.data(), n, sums);
    gpu::launch(sum_kernel<T>, {1, threads}, stream, sums, grid.blocks, sum.data());
  };
}

const Provide<Reduce<float>> fp32{plan<float>};
const Provide<Reduce<double>> fp64{plan<double>};

}  // namespace
}  // namespace shakedown::reduction
