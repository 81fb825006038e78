// A single pass, so that a copy's bandwidth is the limit. A block holds a tile of 32 KiB in
// registers, publishes its sum, scans it, and looks back for the sum of the tiles before it. Tiles
// are large so that look-backs are few and short. Blocks take them from a counter, so a block only
// ever waits for one that is running, whatever order the hardware starts them in.
//
// A warp owns consecutive rows of the tile, each a 16-byte pack for every lane. Loads and stores
// are thus coalesced without a transpose through shared memory.
#include <cstdint>

#include "core/gpu/gpu.hpp"
#include "level1/scan/look_back.hpp"
#include "level1/scan/scan.hpp"

namespace shakedown::scan {
namespace {

using gpu::Pack;
using gpu::warp_size;
using Ticket = unsigned long long;  // the 64-bit type that atomics take

constexpr unsigned threads = 256;
constexpr unsigned rows = 8;
constexpr unsigned most_warps = threads / 32;
/// Asks the compiler for few enough registers that other blocks load while one looks back.
template <bool in_packs>
constexpr unsigned least_resident_blocks = in_packs ? 3 : 2;

template <typename T>
constexpr unsigned tile_size = threads * rows * Pack<T>::size;

template <typename T>
struct Shared {
  Ticket tile;
  T warp_sums[most_warps];
  T before_tile;
};

/// A thread's part of a tile. Only a tile that is whole and aligned can move `in_packs`.
template <typename T, bool in_packs>
class Column {
 public:
  /// Only the first `size` elements of the tile exist.
  __device__ __forceinline__ Column(const T* tile, unsigned size) : size_(size) {
    if constexpr (in_packs) {
      const T* const top = tile + first();
      SHAKEDOWN_UNROLL
      for (unsigned r = 0; r < rows; ++r) {
        x_[r] = *reinterpret_cast<const Pack<T>*>(top + r * row_size);
      }
    } else {
      // The last element stands in for those past it, whose sums are never stored.
      for_each([&](T& x, unsigned offset) { x = tile[std::min(first() + offset, size - 1)]; });
    }
  }

  /// Scans each pack on its own, and gives the sum of all.
  __device__ __forceinline__ T scan_packs() {
    T sum = 0;
    SHAKEDOWN_UNROLL
    for (unsigned r = 0; r < rows; ++r) {
      SHAKEDOWN_UNROLL
      for (unsigned k = 1; k < width; ++k) x_[r][k] += x_[r][k - 1];
      sum += x_[r][width - 1];
    }
    return sum;
  }

  /// Joins the scanned packs of the whole warp, from `carry`.
  __device__ __forceinline__ void scan_rows(T carry) {
    const unsigned lane = gpu::lane();
    SHAKEDOWN_UNROLL
    for (unsigned r = 0; r < rows; ++r) {
      T through = x_[r][width - 1];
      SHAKEDOWN_UNROLL
      for (unsigned distance = 1; distance < warp_size; distance *= 2) {
        const T earlier = gpu::shuffle(through, lane - distance);
        if (lane >= distance) through += earlier;
      }
      const T previous = gpu::shuffle(through, lane - 1);
      const T before = lane == 0 ? carry : carry + previous;
      SHAKEDOWN_UNROLL
      for (unsigned k = 0; k < width; ++k) x_[r][k] += before;
      carry += gpu::shuffle(through, warp_size - 1);
    }
  }

  __device__ __forceinline__ void add_and_store(T before, T* tile) {
    for_each([&](T& x, unsigned /*offset*/) { x += before; });
    T* const top = tile + first();
    if constexpr (in_packs) {
      SHAKEDOWN_UNROLL
      for (unsigned r = 0; r < rows; ++r) *reinterpret_cast<Pack<T>*>(top + r * row_size) = x_[r];
    } else {
      for_each([&](T& x, unsigned offset) {
        if (exists(offset)) top[offset] = x;
      });
    }
  }

 private:
  static constexpr unsigned width = Pack<T>::size;
  static constexpr unsigned row_size = warp_size * width;

  static __device__ __forceinline__ unsigned first() {
    return threadIdx.x / warp_size * rows * row_size + gpu::lane() * width;
  }

  /// Signed, so that the offset stays a constant and takes no register.
  __device__ __forceinline__ bool exists(unsigned offset) const {
    return static_cast<int>(offset) < static_cast<int>(size_ - first());
  }

  /// Visits each element, with its offset from the first.
  template <typename Visit>
  __device__ __forceinline__ void for_each(Visit visit) {
    SHAKEDOWN_UNROLL
    for (unsigned r = 0; r < rows; ++r) {
      SHAKEDOWN_UNROLL
      for (unsigned k = 0; k < width; ++k) visit(x_[r][k], r * row_size + k);
    }
  }

  Pack<T> x_[rows];
  unsigned size_;
};

/// Scans the tiles from `first_tile` up to element n. The earlier tiles are on the boards.
template <typename T, bool in_packs>
__global__ void __launch_bounds__(threads, least_resident_blocks<in_packs>)
    scan_kernel(T start, const T* __restrict__ in, T* __restrict__ out, Count first_tile, Count n,
                Ticket* tickets, Board<T>* boards) {
  auto& shared = gpu::shared<Shared<T>>();
  const unsigned warp = threadIdx.x / warp_size;
  for (;;) {
    if (threadIdx.x == 0) shared.tile = first_tile + gpu::atomic_add(tickets, Ticket{1});
    __syncthreads();
    const Count tile = shared.tile;
    const Count first = tile * tile_size<T>;
    if (first >= n) return;
    const Count size = n - first < tile_size<T> ? n - first : tile_size<T>;
    Column<T, in_packs> column(in + first, static_cast<unsigned>(size));

    const T warp_sum = gpu::warp_sum(column.scan_packs());
    if (gpu::lane() == 0) shared.warp_sums[warp] = warp_sum;
    __syncthreads();
    T before_warp = 0;
    T tile_sum = 0;
    SHAKEDOWN_UNROLL
    for (unsigned w = 0; w < threads / warp_size; ++w) {
      if (w == warp) before_warp = tile_sum;
      tile_sum += shared.warp_sums[w];
    }
    if (threadIdx.x == 0) boards[tile].publish({Known::own, tile_sum});

    // This comes first to give the earlier tiles time to publish.
    column.scan_rows(before_warp);
    if (warp == 0) {
      const T before_tile = look_back(boards, tile, start);
      if (threadIdx.x == 0) {
        boards[tile].publish({Known::prefix, before_tile + tile_sum});
        shared.before_tile = before_tile;
      }
    }
    __syncthreads();
    column.add_and_store(shared.before_tile, out + first);
  }
}

template <typename T>
bool starts_a_pack(const T* array) {
  return reinterpret_cast<std::uintptr_t>(array) % sizeof(Pack<T>) == 0;
}

template <typename T>
typename Scan<T>::Call plan(Device& device, const Count& n) {
  const Count tiles = ceil_div(n, tile_size<T>);
  const Count resident = gpu::resident_grid(scan_kernel<T, true>, tiles, threads, device).blocks;
  // One fill clears the boards and both launches' counters, which have a cache line to themselves.
  constexpr Count counter_boards = 128 / sizeof(Board<T>);
  const Buffer<Board<T>> workspace(device, counter_boards + tiles);
  return [n, tiles, resident, workspace](T start, In<T> in, Out<T> out, Stream& stream) {
    check_sizes(n, in, out);
    Board<T>* const memory = workspace.span().data();
    auto* const tickets = reinterpret_cast<Ticket*>(memory);
    Board<T>* const boards = memory + counter_boards;
    const bool aligned = starts_a_pack(in.data()) && starts_a_pack(out.data());
    const Count packed = aligned ? n / tile_size<T> : 0;
    stream.fill_bytes(memory, 0, workspace.span().size_bytes());
    // With both kinds of tile in one kernel, the HIP compiler splits some of the wide accesses.
    gpu::launch(scan_kernel<T, true>, {std::min(resident, packed), threads}, stream, start,
                in.data(), out.data(), 0, packed * tile_size<T>, tickets, boards);
    gpu::launch(scan_kernel<T, false>, {std::min(resident, tiles - packed), threads}, stream, start,
                in.data(), out.data(), packed, n, tickets + 1, boards);
  };
}

const Provide<Scan<float>> fp32{plan<float>};
const Provide<Scan<double>> fp64{plan<double>};

}  // namespace
}  // namespace shakedown::scan
