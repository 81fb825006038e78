// A block takes a tile of points through the mechanism, with all that lies between the state and
// the rates in shared memory. Its threads are a table: a column has 16 bytes of points, and the
// rows share out the species, then the reactions, then the species again, so nothing is added
// atomically and a large mechanism only narrows the tile. The exponentials and shared memory are
// the limits.
#include <cmath>

#include "core/gpu/gpu.hpp"
#include "level2/s3d/s3d.hpp"

namespace shakedown::s3d {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned resident_blocks = 2;  // one works while the other waits at a barrier
/// A row of the workspace then covers each bank of shared memory once.
constexpr unsigned most_columns = 8;
constexpr Count most_shared_bytes = 48 * kibibyte;
/// For a mechanism of which not even one column fits there.
constexpr Count most_global_bytes = gibibyte;

template <typename T>
using Lane = T;
template <typename T>
constexpr unsigned lanes_held = gpu::Pack<T>::size;

#define SHAKEDOWN_KINETICS __device__ __forceinline__

template <typename T>
SHAKEDOWN_KINETICS T splat(T value) {
  return value;
}
template <typename T>
SHAKEDOWN_KINETICS T lane_mul_add(T a, T b, T c) {
  return a * b + c;
}
template <typename T>
SHAKEDOWN_KINETICS T lane_max(T a, T b) {
  return std::fmax(a, b);
}
template <typename T>
SHAKEDOWN_KINETICS T lane_where_at_most(T a, T limit, T yes, T no) {
  return a <= limit ? yes : no;
}
template <typename T>
SHAKEDOWN_KINETICS T lane_log2(T a) {
  return std::log2(a);
}
template <typename T>
SHAKEDOWN_KINETICS void exp2_lanes(T (&x)[lanes_held<T>]) {
  for (T& lane : x) lane = std::exp2(lane);
}

#include "level2/s3d/kinetics_inline.hpp"

/// Points from `size` on repeat the last.
template <typename T>
__device__ __forceinline__ Points<T> load_points(const T* array, Count stride, Count first,
                                                 Count size) {
  Points<T> points;
  SHAKEDOWN_UNROLL
  for (unsigned i = 0; i < lanes_held<T>; ++i) {
    points.of[i] = array[(first + i < size ? first + i : size - 1) * stride];
  }
  return points;
}

template <typename T, bool in_shared_memory>
__global__ void __launch_bounds__(threads, resident_blocks)
    rates_kernel(Tables<T> tables, States<T> states, T* __restrict__ rates, unsigned columns,
                 Points<T>* workspaces) {
  Points<T>* const workspace = in_shared_memory
                                   ? gpu::dynamic_shared<Points<T>>()
                                   : workspaces + blockIdx.x * rows_needed(tables) * columns;
  const unsigned column = threadIdx.x % columns;
  const unsigned row = threadIdx.x / columns;
  const unsigned rows = threads / columns;
  const Kinetics<T> kinetics(tables, workspace + column, columns);
  const auto species = static_cast<Index>(tables.species.size());
  const auto reactions = static_cast<Index>(tables.reactions.size());
  const Count points = states.temperatures.size();
  const Count tile_points = columns * lanes_held<T>;

  // The last step reads only what the third wrote, so the next tile can begin with no barrier.
  for (Count tile = blockIdx.x * tile_points; tile < points; tile += gridDim.x * tile_points) {
    const Count first = tile + column * lanes_held<T>;
    if (row == 0) {
      kinetics.set_state(load_points(states.temperatures.data(), 1, first, points),
                         load_points(states.pressures.data(), 1, first, points));
    }
    __syncthreads();
    for (Index s = row; s < species; s += rows) {
      kinetics.set_species(s, load_points(&states.mole_fractions[s], species, first, points));
    }
    __syncthreads();
    for (Index r = row; r < reactions; r += rows) kinetics.set_reaction(r);
    __syncthreads();
    for (Index s = row; s < species; s += rows) {
      const Points<T> production = kinetics.production(s);
      SHAKEDOWN_UNROLL
      for (unsigned i = 0; i < lanes_held<T>; ++i) {
        if (first + i < points) rates[(first + i) * species + s] = production.of[i];
      }
    }
  }
}

template <typename T>
typename Rates<T>::Call prepare(Device& device, const Tables<T>& tables) {
  const Count column_bytes = rows_needed(tables) * sizeof(Points<T>);
  if (column_bytes <= most_shared_bytes) {
    unsigned columns = most_columns;
    while (columns * column_bytes > most_shared_bytes) columns /= 2;
    return [=](const States<T>& states, DeviceSpan<T> rates, Stream& stream) {
      gpu::Grid grid =
          gpu::grid_for(ceil_div(states.temperatures.size(), columns * lanes_held<T>), threads);
      grid.shared_bytes = columns * column_bytes;
      gpu::launch(rates_kernel<T, true>, grid, stream, tables, states, rates.data(), columns,
                  nullptr);
    };
  }
  const gpu::Grid grid = gpu::resident_grid(
      rates_kernel<T, false>, most_global_bytes / (most_columns * column_bytes), threads, device);
  const Buffer<Points<T>> workspaces(device, grid.blocks * most_columns * rows_needed(tables));
  return [=](const States<T>& states, DeviceSpan<T> rates, Stream& stream) {
    gpu::launch(rates_kernel<T, false>, grid, stream, tables, states, rates.data(), most_columns,
                workspaces.span().data());
  };
}

const Provide<Rates<float>> fp32{prepare<float>};
const Provide<Rates<double>> fp64{prepare<double>};

}  // namespace
}  // namespace shakedown::s3d
