#pragma once

#include <cmath>

#include "core/gpu/gpu.hpp"
#include "level2/points/arithmetic.hpp"

// The GPU kernels' copy of the points, with a column for each coordinate. A thread takes four
// points and eight targets: three 16-byte loads feed 64 operations, and two of those loads are the
// same for the whole warp.
namespace shakedown::points {

using Four = gpu::Pack<float>;

inline constexpr unsigned square_side = 64;
inline constexpr unsigned transposing_threads = 128;
inline constexpr unsigned targets_in_group = 2 * Four::size;

struct Columns {
  float* values;
  Count n;
  unsigned dimensions;

  /// The points past `n` are zero.
  constexpr Count stride() const { return round_up(n, square_side); }
};

/// Where a target's coordinate lies: by group, then by coordinate.
constexpr Count place_in_groups(Count target, Count coordinate, Count dimensions) {
  return (target / targets_in_group * dimensions + coordinate) * targets_in_group +
         target % targets_in_group;
}

struct Square {
  float values[square_side][square_side + 1];  // padded against bank conflicts
};

static __global__ void __launch_bounds__(transposing_threads)
    transpose_kernel(const float* __restrict__ rows, Columns columns) {
  auto& square = gpu::shared<Square>().values;
  const Count stride = columns.stride();
  for (Count first = Count{blockIdx.x} * square_side; first < columns.n;
       first += Count{gridDim.x} * square_side) {
    for (unsigned left = 0; left < columns.dimensions; left += square_side) {
      const unsigned rest = columns.dimensions - left;
      const unsigned width = rest < square_side ? rest : square_side;
      for (unsigned i = threadIdx.x; i < width * square_side; i += transposing_threads) {
        const Count point = first + i / width;
        square[i / width][i % width] =
            point < columns.n ? rows[point * columns.dimensions + left + i % width] : 0;
      }
      __syncthreads();
      for (unsigned i = threadIdx.x; i < width * square_side; i += transposing_threads) {
        const unsigned f = i / square_side;
        columns.values[(left + f) * stride + first + i % square_side] = square[i % square_side][f];
      }
      __syncthreads();
    }
  }
}

static void transpose(const float* rows, const Columns& columns, Stream& stream) {
  gpu::launch(transpose_kernel,
              gpu::grid_for(ceil_div(columns.n, square_side), transposing_threads), stream, rows,
              columns);
}

/// The squared distances from the four points at `first` to a group of targets.
__device__ __forceinline__ void measure_group(const Columns& columns, Count first,
                                              const float* __restrict__ group,
                                              Four (&sums)[targets_in_group]) {
  constexpr unsigned loads_in_flight = 4;
  const Count stride = columns.stride();
  const auto load = [&](unsigned f) {
    return *reinterpret_cast<const Four*>(columns.values + f * stride + first);
  };
  const auto add = [&](unsigned f, const Four& coordinates) {
    const auto* const halves = reinterpret_cast<const Four*>(group) + 2 * f;
    const Four targets[2] = {halves[0], halves[1]};
    SHAKEDOWN_UNROLL
    for (unsigned t = 0; t < targets_in_group; ++t) {
      SHAKEDOWN_UNROLL
      for (unsigned p = 0; p < Four::size; ++p) {
        const float step = coordinates[p] - targets[t / Four::size][t % Four::size];
        sums[t][p] = std::fma(step, step, sums[t][p]);
      }
    }
  };
  SHAKEDOWN_UNROLL
  for (Four& sum : sums) sum = {};
  unsigned f = 0;
  for (; f + loads_in_flight <= columns.dimensions; f += loads_in_flight) {
    Four loaded[loads_in_flight];
    SHAKEDOWN_UNROLL
    for (unsigned i = 0; i < loads_in_flight; ++i) loaded[i] = load(f + i);
    SHAKEDOWN_UNROLL
    for (unsigned i = 0; i < loads_in_flight; ++i) add(f + i, loaded[i]);
  }
  for (; f < columns.dimensions; ++f) add(f, load(f));
}

/// The hardware adds only unsigned 64-bit numbers, which wrap to the same bits.
__device__ __forceinline__ void add_atomically(Fixed* sum, Fixed term) {
  using Bits = unsigned long long;
  gpu::atomic_add(reinterpret_cast<Bits*>(sum), static_cast<Bits>(term));
}

}  // namespace shakedown::points
