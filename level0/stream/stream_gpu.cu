// Memory bandwidth is the only limit, and reaching it takes many bytes in flight. Each thread
// issues several 16-byte loads before it uses any, and a block covers one contiguous tile, so that
// DRAM pages are read whole. The reductions keep their blocks resident and end with one atomic
// each.
#include "core/gpu/gpu.hpp"
#include "level0/stream/stream.hpp"

namespace shakedown::stream {
namespace {

using gpu::Pack;

constexpr unsigned threads = 256;
constexpr unsigned map_packs = 2;  // for each thread and array
constexpr unsigned reduce_packs = 4;

template <typename T>
__device__ __forceinline__ Pack<T> load_pack(const T* array, Count pack) {
  return reinterpret_cast<const Pack<T>*>(array)[pack];
}

template <typename T, unsigned packs>
constexpr Count tile_size = Count{threads} * packs * Pack<T>::size;

/// c[i] = op(a[i], b[i], i). Only the first `op.inputs` of a and b are read.
template <typename T, typename Op>
__global__ void __launch_bounds__(threads)
    map_kernel(const T* __restrict__ a, const T* __restrict__ b, T* __restrict__ c, Count n,
               Op op) {
  const Count tiles = n / tile_size<T, map_packs>;
  for (Count tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const Count first = tile * threads * map_packs + threadIdx.x;
    Pack<T> x[map_packs]{};
    Pack<T> y[map_packs]{};
    SHAKEDOWN_UNROLL
    for (unsigned p = 0; p < map_packs; ++p) {
      if constexpr (Op::inputs > 0) x[p] = load_pack(a, first + p * threads);
      if constexpr (Op::inputs > 1) y[p] = load_pack(b, first + p * threads);
    }
    SHAKEDOWN_UNROLL
    for (unsigned p = 0; p < map_packs; ++p) {
      const Count pack = first + p * threads;
      SHAKEDOWN_UNROLL
      for (unsigned k = 0; k < Pack<T>::size; ++k) {
        x[p][k] = op(x[p][k], y[p][k], pack * Pack<T>::size + k);
      }
      reinterpret_cast<Pack<T>*>(c)[pack] = x[p];
    }
  }
  for (Count i = tiles * tile_size<T, map_packs> + gpu::global_thread(); i < n;
       i += gpu::grid_threads()) {
    c[i] = op(Op::inputs > 0 ? a[i] : T{}, Op::inputs > 1 ? b[i] : T{}, i);
  }
}

/// *total += the sum of a[i] b[i], or of a[i] alone.
template <typename T, typename Sum, bool with_b>
__global__ void __launch_bounds__(threads)
    reduce_kernel(const T* __restrict__ a, const T* __restrict__ b, Count n, Sum* total) {
  const Count tiles = n / tile_size<T, reduce_packs>;
  Sum sum = 0;
  for (Count tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const Count first = tile * threads * reduce_packs + threadIdx.x;
    Pack<T> x[reduce_packs];
    Pack<T> y[reduce_packs]{};
    SHAKEDOWN_UNROLL
    for (unsigned p = 0; p < reduce_packs; ++p) {
      x[p] = load_pack(a, first + p * threads);
      if constexpr (with_b) y[p] = load_pack(b, first + p * threads);
    }
    T run = 0;
    SHAKEDOWN_UNROLL
    for (unsigned p = 0; p < reduce_packs; ++p) {
      SHAKEDOWN_UNROLL
      for (unsigned k = 0; k < Pack<T>::size; ++k) run += with_b ? x[p][k] * y[p][k] : x[p][k];
    }
    sum += run;
  }
  for (Count i = tiles * tile_size<T, reduce_packs> + gpu::global_thread(); i < n;
       i += gpu::grid_threads()) {
    sum += with_b ? a[i] * b[i] : a[i];
  }
  sum = gpu::block_sum(sum);
  if (threadIdx.x == 0) gpu::atomic_add(total, sum);
}

template <typename T, typename Op>
void map(In<T> a, In<T> b, Out<T> c, Op op, Stream& stream) {
  const gpu::Grid grid = gpu::grid_for(ceil_div(c.size(), tile_size<T, map_packs>), threads);
  gpu::launch(map_kernel<T, Op>, grid, stream, a.data(), b.data(), c.data(), c.size(), op);
}

template <bool with_b, typename T, typename Sum>
void reduce(In<T> a, In<T> b, Out<Sum> sum, Stream& stream) {
  const auto kernel = reduce_kernel<T, Sum, with_b>;
  const Count tiles = ceil_div(a.size(), tile_size<T, reduce_packs>);
  stream.fill_bytes(sum.data(), 0, sum.size_bytes());
  gpu::launch(kernel, gpu::resident_grid(kernel, tiles, threads, stream.device()), stream, a.data(),
              b.data(), a.size(), sum.data());
}

template <typename T>
struct CopyOp {
  static constexpr int inputs = 1;
  __device__ T operator()(T a, T /*b*/, Count /*i*/) const { return a; }
};

template <typename T>
struct ScaleOp {
  static constexpr int inputs = 1;
  T s;
  __device__ T operator()(T a, T /*b*/, Count /*i*/) const { return s * a; }
};

template <typename T>
struct TriadOp {
  static constexpr int inputs = 2;
  T s;
  __device__ T operator()(T a, T b, Count /*i*/) const { return a + s * b; }
};

template <typename T>
struct AddOp {
  static constexpr int inputs = 2;
  __device__ T operator()(T a, T b, Count /*i*/) const { return a + b; }
};

template <typename T>
struct WriteOp {
  static constexpr int inputs = 0;
  T s;
  __device__ T operator()(T /*a*/, T /*b*/, Count i) const {
    return s + static_cast<T>(static_cast<int>(i % write_period));
  }
};

template <typename T>
struct ProvideAll {
  Provide<Copy<T>> copy{
      +[](In<T> a, Out<T> c, Stream& stream) { map(a, {}, c, CopyOp<T>{}, stream); }};
  Provide<Scale<T>> scale{
      +[](In<T> a, T s, Out<T> c, Stream& stream) { map(a, {}, c, ScaleOp<T>{s}, stream); }};
  Provide<Add<T>> add{
      +[](In<T> a, In<T> b, Out<T> c, Stream& stream) { map(a, b, c, AddOp<T>{}, stream); }};
  Provide<Triad<T>> triad{+[](In<T> a, In<T> b, T s, Out<T> c, Stream& stream) {
    map(a, b, c, TriadOp<T>{s}, stream);
  }};
  Provide<Write<T>> write{
      +[](T s, Out<T> c, Stream& stream) { map({}, {}, c, WriteOp<T>{s}, stream); }};
  Provide<Dot<T>> dot{reduce<true, T, double>};
};

void sum_words(In<std::uint32_t> words, Out<std::uint32_t> sum, Stream& stream) {
  reduce<false>(words, {}, sum, stream);
}

const ProvideAll<float> fp32;
const ProvideAll<double> fp64;
const Provide<Read> read{sum_words};

}  // namespace
}  // namespace shakedown::stream
