// Each 32 lanes take a strip of 512 columns down the 32 rows of a pass, with its costs in registers
// and its neighbours by shuffle, so there is no barrier and the weights' bandwidth is the limit.
// The costs at the ends of a strip get wrong neighbours; the error moves one column a row, within
// the halo. Columns beyond the wall repeat its edge, which opens no cheaper path.
#include "core/gpu/gpu.hpp"
#include "level2/pathfinder/pathfinder.hpp"

namespace shakedown::pathfinder {
namespace {

using gpu::Pack;
/// A column, which in a halo may lie outside the wall.
using Position = std::int64_t;

constexpr unsigned threads = 64;
constexpr unsigned halo = 32;
constexpr unsigned lane_columns = 16;
constexpr unsigned strip_lanes = 32;  // within one warp, of either width
constexpr unsigned strip_columns = strip_lanes * lane_columns - 2 * halo;
static_assert(halo % lane_columns == 0, "a lane is wholly in the halo or wholly out of it");

/// A lane's part of a row, in whole words so that bytes do not take a register each.
template <typename T>
class Piece {
 public:
  __device__ __forceinline__ void load(const T* __restrict__ row, Position first, Position columns,
                                       bool moves_in_packs) {
    if (moves_in_packs) {
      SHAKEDOWN_UNROLL
      for (unsigned p = 0; p < sizeof(T); ++p) {
        packs_[p] = reinterpret_cast<const Words*>(row + first)[p];
      }
      return;
    }
    const Position start = first < 0 ? 0 : first < columns ? first : columns - 1;
    const Position beyond = first < 0 ? 0 : columns - 1 - start;
    const auto last = static_cast<unsigned>(beyond < lane_columns ? beyond : lane_columns);
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < lane_columns; ++k) {
      const auto value = static_cast<std::uint32_t>((row + start)[k < last ? k : last]);
      std::uint32_t& word = packs_[k / in_pack][k % in_pack / in_word];
      word = (k % in_word == 0 ? 0 : word) | value << shift(k);
    }
  }

  __device__ __forceinline__ Cost operator[](unsigned k) const {
    return static_cast<T>(packs_[k / in_pack][k % in_pack / in_word] >> shift(k));
  }

 private:
  using Words = Pack<std::uint32_t>;
  static constexpr unsigned in_pack = sizeof(Words) / sizeof(T);
  static constexpr unsigned in_word = sizeof(std::uint32_t) / sizeof(T);
  static constexpr unsigned shift(unsigned k) { return k % in_word * 8; }

  Words packs_[lane_columns / in_pack];
};

__device__ __forceinline__ Cost lesser(Cost a, Cost b) { return a < b ? a : b; }

template <typename Weight>
__device__ __forceinline__ void take_row(Cost (&costs)[lane_columns],
                                         const Piece<Weight>& weights) {
  Cost left = gpu::shuffle(costs[lane_columns - 1], (threadIdx.x - 1) % gpu::warp_size);
  const Cost beyond = gpu::shuffle(costs[0], (threadIdx.x + 1) % gpu::warp_size);
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < lane_columns; ++k) {
    const Cost here = costs[k];
    costs[k] =
        weights[k] + lesser(lesser(left, here), k + 1 < lane_columns ? costs[k + 1] : beyond);
    left = here;
  }
}

/// `wall` begins at the pass's first row.
template <typename Weight>
__global__ void __launch_bounds__(threads)
    pass_kernel(const Weight* __restrict__ wall, const Cost* __restrict__ from,
                Cost* __restrict__ to, Position columns, unsigned rows) {
  constexpr unsigned rows_in_flight = 8 / sizeof(Weight);
  const Position offset = static_cast<int>(threadIdx.x % strip_lanes * lane_columns - halo);
  const Position first =
      static_cast<Position>(gpu::global_thread() / strip_lanes) * strip_columns + offset;
  const bool is_inside = first >= 0 && first + lane_columns <= columns;
  const bool is_aligned = is_inside && columns % Pack<Weight>::size == 0;

  Cost costs[lane_columns]{};
  if (from != nullptr) {
    Piece<Cost> above;
    above.load(from, first, columns, is_inside);
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < lane_columns; ++k) costs[k] = above[k];
  }
  for (unsigned top = 0; top < rows; top += rows_in_flight) {
    Piece<Weight> weights[rows_in_flight];
    SHAKEDOWN_UNROLL
    for (unsigned r = 0; r < rows_in_flight; ++r) {
      const unsigned row = top + r < rows ? top + r : top;
      weights[r].load(wall + row * columns, first, columns, is_aligned);
    }
    SHAKEDOWN_UNROLL
    for (unsigned r = 0; r < rows_in_flight; ++r) {
      if (top + r < rows) take_row(costs, weights[r]);
    }
  }
  if (offset < 0 || offset >= strip_columns) return;
  if (is_inside) {
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < lane_columns; k += Pack<Cost>::size) {
      reinterpret_cast<Pack<Cost>*>(to + first)[k / Pack<Cost>::size] = {
          {costs[k], costs[k + 1], costs[k + 2], costs[k + 3]}};
    }
    return;
  }
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < lane_columns; ++k) {
    if (first + k < columns) to[first + k] = costs[k];
  }
}

template <typename Weight>
typename FindPaths<Weight>::Call prepare(Device& device, const Problem& problem) {
  const Buffer<Cost> between(device, problem.columns);
  const Count blocks = ceil_div(ceil_div(problem.columns, strip_columns) * strip_lanes, threads);
  return [=](DeviceSpan<const Weight> wall, DeviceSpan<Cost> costs, Stream& stream) {
    const auto pass = [&](const Cost* from, Cost* to, Count first_row, Count rows) {
      gpu::launch(pass_kernel<Weight>, {blocks, threads}, stream,
                  wall.data() + first_row * problem.columns, from, to,
                  static_cast<Position>(problem.columns), static_cast<unsigned>(rows));
    };
    for_each_pass(problem.rows, halo, costs.data(), between.span().data(), pass);
  };
}

const Provide<FindPaths<std::uint8_t>> bytes{prepare<std::uint8_t>};
const Provide<FindPaths<Cost>> words{prepare<Cost>};

}  // namespace
}  // namespace shakedown::pathfinder
