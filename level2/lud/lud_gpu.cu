// Each step takes 128 pivots in two launches, and a block holds a 128 x 128 tile in registers.
// In the first, every block factorises the diagonal tile for itself, and applies each pivot at once
// to one tile to its right, or to the transpose of one below it. It also leaves that tile packed by
// depth. In the second, which is nearly all of the time, the product of those panels is taken from
// the rest, and the multiply-add units are the limit. As all blocks read a diagonal tile, none may
// write it: a last launch factorises them all in place.
#include <cmath>

#include "core/gpu/gpu.hpp"
#include "level1/gemm/tile_order.hpp"
#include "level2/lud/lud.hpp"

namespace shakedown::lud {
namespace {

using gemm::tile_side;
using Pack = gpu::Pack<float>;

constexpr unsigned thread_side = 8;
constexpr unsigned threads_across = tile_side / thread_side;
constexpr unsigned threads = threads_across * threads_across;

using Patch = float[thread_side][thread_side];

/// A tile of U, or the transpose of one of L, with zeros beyond the matrix.
struct Panel {
  Pack packs[tile_side][tile_side / Pack::size];
};

/// A tile in the matrix, as its rows or as its columns. A thread's patch of it is every sixteenth
/// row and column, so that all threads have work until the last pivots.
struct Tile {
  float* first;
  Count row_stride;
  Count column_stride;
  unsigned rows;
  unsigned columns;

  static __device__ unsigned row(unsigned a) {
    return a * threads_across + threadIdx.x / threads_across;
  }
  static __device__ unsigned column(unsigned b) {
    return b * threads_across + threadIdx.x % threads_across;
  }

  template <bool storing>
  __device__ __forceinline__ void move(Patch& patch) const {
    float* line = first + row(0) * row_stride + column(0) * column_stride;
    SHAKEDOWN_UNROLL
    for (unsigned a = 0; a < thread_side; ++a) {
      SHAKEDOWN_UNROLL
      for (unsigned b = 0; b < thread_side; ++b) {
        const bool is_inside = row(a) < rows && column(b) < columns;
        float* const place = line + b * threads_across * column_stride;
        if (!storing) patch[a][b] = is_inside ? *place : 0;
        if (storing && is_inside) *place = patch[a][b];
      }
      line += threads_across * row_stride;
    }
  }
};

__device__ __forceinline__ unsigned extent(Count first, Count n) {
  return n - first < tile_side ? static_cast<unsigned>(n - first) : tile_side;
}

/// What one pivot's owners tell the block. A thread's eight numbers of each are side by side.
struct Lines {
  using Line = gpu::Pack<float, thread_side>[threads_across];
  Line corner_row;
  Line corner_column;
  Line panel_row;
};

/// Takes the pivot in row and column `group` x 16 + `place` of the corner.
template <unsigned group, bool has_panel>
__device__ __forceinline__ void take_pivot(unsigned place, Patch& corner, Patch& panel,
                                           bool is_below) {
  // Two, used in turn, so that a pivot's writes cannot overtake the last one's reads.
  Lines& lines = gpu::shared<Lines[2]>()[place % 2];
  const unsigned down = threadIdx.x / threads_across;
  const unsigned across = threadIdx.x % threads_across;
  SHAKEDOWN_UNROLL
  for (unsigned e = group; e < thread_side; ++e) {
    if (down == place) lines.corner_row[across][e] = corner[group][e];
    if (across == place) lines.corner_column[down][e] = corner[e][group];
  }
  SHAKEDOWN_UNROLL
  for (unsigned b = 0; b < thread_side; ++b) {
    if (has_panel && down == place) lines.panel_row[across][b] = panel[group][b];
  }
  __syncthreads();
  const float reciprocal = 1 / lines.corner_row[place][group];
  float upper[thread_side];
  SHAKEDOWN_UNROLL
  for (unsigned b = group; b < thread_side; ++b) {
    upper[b] = b > group || across > place ? lines.corner_row[across][b] : 0;
  }
  float solved[thread_side]{};
  if constexpr (has_panel) {
    SHAKEDOWN_UNROLL
    for (unsigned b = 0; b < thread_side; ++b) {
      solved[b] = lines.panel_row[across][b] * (is_below ? reciprocal : 1);
      if (down == place) panel[group][b] = solved[b];
    }
  }
  SHAKEDOWN_UNROLL
  for (unsigned a = group; a < thread_side; ++a) {
    const bool is_past_pivot = a > group || down > place;
    const float lower = is_past_pivot ? lines.corner_column[down][a] * reciprocal : 0;
    SHAKEDOWN_UNROLL
    for (unsigned b = group; b < thread_side; ++b) {
      corner[a][b] = std::fma(-lower, upper[b], corner[a][b]);
    }
    if (!has_panel) {
      if (is_past_pivot && across == place) corner[a][group] = lower;
      continue;
    }
    const float factor = is_below ? lines.corner_row[down][a] : lower;
    if (!is_past_pivot) continue;
    SHAKEDOWN_UNROLL
    for (unsigned b = 0; b < thread_side; ++b) {
      panel[a][b] = std::fma(-factor, solved[b], panel[a][b]);
    }
  }
}

/// The groups are unrolled, as they choose registers.
template <bool has_panel, unsigned group = 0>
__device__ __forceinline__ void eliminate(unsigned pivots, Patch& corner, Patch& panel,
                                          bool is_below) {
  for (unsigned place = 0; place < threads_across && group * threads_across + place < pivots;
       ++place) {
    take_pivot<group, has_panel>(place, corner, panel, is_below);
  }
  if constexpr (group + 1 < thread_side) {
    eliminate<has_panel, group + 1>(pivots, corner, panel, is_below);
  }
}

/// Even blocks take the tiles to the right of the corner at `done`, and odd ones those below it.
/// There are always tile_side `pivots`, but a constant would have their loops unrolled.
__global__ void __launch_bounds__(threads)
    panel_kernel(float* matrix, Count n, Count done, unsigned pivots, Panel* panels) {
  float* const first = matrix + done * n + done;
  const bool is_below = blockIdx.x % 2 == 1;
  const Count offset = Count{blockIdx.x / 2 + 1} * tile_side;
  const Tile tile{first + offset * (is_below ? n : 1), is_below ? 1 : n, is_below ? n : 1,
                  tile_side, extent(done + offset, n)};
  Patch corner;
  Patch panel;
  Tile{first, n, 1, tile_side, tile_side}.move<false>(corner);
  tile.move<false>(panel);
  // Else a compiler may keep every element's address in registers until it is stored.
  auto& parked_tile = gpu::shared<Tile>();
  if (threadIdx.x == 0) parked_tile = tile;
  eliminate<true>(pivots, corner, panel, is_below);
  Tile{parked_tile}.move<true>(panel);
  Tile{&panels[blockIdx.x].packs[0][0][0], tile_side, 1, tile_side, tile_side}.move<true>(panel);
}

__global__ void __launch_bounds__(threads) corner_kernel(float* matrix, Count n) {
  const Count done = Count{blockIdx.x} * tile_side;
  const unsigned order = extent(done, n);
  const Tile tile{matrix + done * n + done, n, 1, order, order};
  Patch corner;
  tile.move<false>(corner);
  eliminate<false>(order, corner, corner, false);
  tile.move<true>(corner);
}

constexpr unsigned slice_depth = 8;
constexpr unsigned packs_across = tile_side / Pack::size;
constexpr unsigned thread_packs = thread_side / Pack::size;
static_assert(slice_depth * packs_across == threads, "each thread loads one pack of a slice");

struct Slices {
  Pack lower[threads];
  Pack upper[threads];
};

/// Here a thread's rows and columns are two packs, half a tile apart.
__device__ __forceinline__ void add_slice(const Slices& slices, unsigned down, unsigned across,
                                          Patch& sums) {
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < slice_depth; ++k) {
    Pack lower[thread_packs];
    Pack upper[thread_packs];
    SHAKEDOWN_UNROLL
    for (unsigned p = 0; p < thread_packs; ++p) {
      lower[p] = slices.lower[k * packs_across + p * threads_across + down];
      upper[p] = slices.upper[k * packs_across + p * threads_across + across];
    }
    SHAKEDOWN_UNROLL
    for (unsigned a = 0; a < thread_side; ++a) {
      SHAKEDOWN_UNROLL
      for (unsigned b = 0; b < thread_side; ++b) {
        sums[a][b] += lower[a / Pack::size][a % Pack::size] * upper[b / Pack::size][b % Pack::size];
      }
    }
  }
}

/// `rest` is order x order, with rows n apart. They are whole, aligned packs if `width` is a
/// pack's.
template <unsigned width>
__global__ void __launch_bounds__(threads, 2)
    update_kernel(float* __restrict__ rest, Count n, unsigned order,
                  const Panel* __restrict__ panels) {
  const gemm::Place tile = gemm::place_of_block({order, order, tile_side});
  const Pack* const upper = reinterpret_cast<const Pack*>(panels + 2 * tile.column) + threadIdx.x;
  const Pack* const lower = reinterpret_cast<const Pack*>(panels + 2 * tile.row + 1) + threadIdx.x;
  // Each 32 threads cover 4 x 8 places, so that shared memory serves either operand in one cycle.
  const unsigned down = threadIdx.x / 64 * 4 + threadIdx.x / 16 % 2 * 2 + threadIdx.x % 2;
  const unsigned across = threadIdx.x / 32 % 2 * 8 + threadIdx.x / 2 % 8;
  auto& buffers = gpu::shared<Slices[2]>();
  Patch sums{};
  Pack next_lower = lower[0];
  Pack next_upper = upper[0];
  constexpr unsigned slices = tile_side / slice_depth;
  for (unsigned slice = 0; slice < slices; ++slice) {
    Slices& current = buffers[slice % 2];
    // Number by number, as clang would keep in scratch memory a pack that is only ever copied.
    SHAKEDOWN_UNROLL
    for (unsigned e = 0; e < Pack::size; ++e) {
      current.lower[threadIdx.x][e] = next_lower[e];
      current.upper[threadIdx.x][e] = next_upper[e];
    }
    __syncthreads();
    next_lower = lower[(slice + 1) % slices * threads];
    next_upper = upper[(slice + 1) % slices * threads];
    add_slice(current, down, across, sums);
  }
  const auto line = [](unsigned place, unsigned e) {
    return (e / Pack::size * threads_across + place) * Pack::size + e % Pack::size;
  };
  using Piece = gpu::Pack<float, width>;
  // A few rows load before any is stored, or each would wait for memory in turn.
  constexpr unsigned batch = width == 1 ? 1 : 2;
  SHAKEDOWN_UNROLL
  for (unsigned top = 0; top < thread_side; top += batch) {
    Piece pieces[batch][thread_side / width]{};
    SHAKEDOWN_UNROLL
    for (unsigned turn = 0; turn < 2 * batch; ++turn) {
      const unsigned a = top + turn % batch;
      const unsigned row = tile.row * tile_side + line(down, a);
      SHAKEDOWN_UNROLL
      for (unsigned b = 0; b < thread_side; b += width) {
        const unsigned column = tile.column * tile_side + line(across, b);
        if (row >= order || column >= order) continue;
        Piece& place = *reinterpret_cast<Piece*>(rest + row * n + column);
        Piece& piece = pieces[turn % batch][b / width];
        if (turn < batch) {
          piece = place;
          continue;
        }
        SHAKEDOWN_UNROLL
        for (unsigned e = 0; e < width; ++e) piece[e] -= sums[a][b + e];
        place = piece;
      }
    }
  }
}

Factorise::Call prepare(Device& device, const Count& n) {
  const Count tiles = ceil_div(n, tile_side);
  const Buffer<Panel> panels(device, tiles > 1 ? 2 * (tiles - 1) : 1);
  const auto update = n % Pack::size == 0 ? update_kernel<Pack::size> : update_kernel<1>;
  return [=](DeviceSpan<float> matrix, Stream& stream) {
    for (Count step = 1; step < tiles; ++step) {
      const Count left = tiles - step;
      const Count done = step * tile_side;
      gpu::launch(panel_kernel, {2 * left, threads}, stream, matrix.data(), n, done - tile_side,
                  tile_side, panels.span().data());
      gpu::launch(update, {left * left, threads}, stream, matrix.data() + done * n + done, n,
                  static_cast<unsigned>(n - done), panels.span().data());
    }
    gpu::launch(corner_kernel, {tiles, threads}, stream, matrix.data(), n);
  };
}

const Provide<Factorise> provided{prepare};

}  // namespace
}  // namespace shakedown::lud
