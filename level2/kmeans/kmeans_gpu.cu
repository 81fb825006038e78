// A pass reads the points once for every eight centres, so with few centres the memory limits it.
// The sums are exact, so only the points that change their label touch them. A block queues those,
// and then spreads their coordinates over its threads. Passes are launched several at a time, and
// those after the last do nothing.
#include "level2/kmeans/kmeans.hpp"
#include "level2/points/columns_gpu.hpp"

namespace shakedown::kmeans {
namespace {

using points::Four;
using points::targets_in_group;

constexpr unsigned threads = 128;
constexpr unsigned tile_points = threads * Four::size;
constexpr unsigned most_shared_sums = 1024;
constexpr unsigned passes_between_waits = 4;
constexpr Label no_label = most_centers;

struct State {
  Arrays arrays;
  points::Columns columns;
  unsigned k;
  float* groups;    ///< the centres
  Fixed* sums;      ///< for each centre, of each coordinate, and then the number of points
  unsigned* moved;  ///< for each pass, whether a label changed

  constexpr unsigned sums_in_row() const { return columns.dimensions + 1; }
};

struct Move {
  std::uint16_t point;  ///< in the tile
  std::uint16_t from;
  std::uint16_t to;
};

struct Shared {
  Fixed sums[most_shared_sums];
  Move moves[tile_points];
  unsigned moves_so_far;  ///< in all the block's tiles
};

__device__ __forceinline__ gpu::Pack<Label> find_nearest(const State& state, Count first) {
  gpu::Pack<Label> nearest{};
  Four least{{HUGE_VALF, HUGE_VALF, HUGE_VALF, HUGE_VALF}};
  for (unsigned group = 0; group < state.k; group += targets_in_group) {
    Four distances[targets_in_group];
    measure_group(state.columns, first, state.groups + group * state.columns.dimensions, distances);
    SHAKEDOWN_UNROLL
    for (unsigned t = 0; t < targets_in_group; ++t) {
      SHAKEDOWN_UNROLL
      for (unsigned p = 0; p < Four::size; ++p) {
        if (group + t < state.k && distances[t][p] < least[p]) {
          least[p] = distances[t][p];
          nearest[p] = static_cast<Label>(group + t);
        }
      }
    }
  }
  return nearest;
}

__device__ __forceinline__ void add_moves(const State& state, Count tile, const Move* moves,
                                          unsigned count, Fixed* sums) {
  const unsigned width = state.sums_in_row();
  const unsigned dimensions = state.columns.dimensions;
  for (unsigned i = threadIdx.x; i < count * width; i += threads) {
    const Move move = moves[i / width];
    const unsigned f = i % width;
    const Count number = (tile + move.point) * dimensions + f;
    const Fixed term =
        f < dimensions ? points::to_fixed(state.arrays.points[number], state.arrays.scales[f]) : 1;
    points::add_atomically(sums + move.to * width + f, term);
    if (move.from != no_label) points::add_atomically(sums + move.from * width + f, -term);
  }
}

__global__ void __launch_bounds__(threads) assign_kernel(State state, unsigned pass) {
  if (pass > 0 && state.moved[pass - 1] == 0) return;
  auto& shared = gpu::shared<Shared>();
  const unsigned all_sums = state.k * state.sums_in_row();
  const unsigned shared_sums = all_sums <= most_shared_sums ? all_sums : 0;
  for (unsigned i = threadIdx.x; i < shared_sums; i += threads) shared.sums[i] = 0;
  if (threadIdx.x == 0) shared.moves_so_far = 0;
  if (gpu::global_thread() == 0) state.arrays.passes[0] = static_cast<std::int32_t>(pass + 1);
  __syncthreads();

  const Count n = state.columns.n;
  unsigned moves_done = 0;
  for (Count tile = Count{blockIdx.x} * tile_points; tile < n;
       tile += Count{gridDim.x} * tile_points) {
    const unsigned mine = threadIdx.x * Four::size;
    if (tile + mine < n) {
      Label* const labels = &state.arrays.labels[tile + mine];
      gpu::Pack<Label> old{{no_label, no_label, no_label, no_label}};
      SHAKEDOWN_UNROLL
      for (unsigned p = 0; p < Four::size; ++p) {
        if (pass > 0 && tile + mine + p < n) old[p] = labels[p];
      }
      const gpu::Pack<Label> nearest = find_nearest(state, tile + mine);
      SHAKEDOWN_UNROLL
      for (unsigned p = 0; p < Four::size; ++p) {
        if (tile + mine + p >= n || old[p] == nearest[p]) continue;
        labels[p] = nearest[p];
        shared.moves[gpu::atomic_add(&shared.moves_so_far, 1U) - moves_done] = {
            static_cast<std::uint16_t>(mine + p), static_cast<std::uint16_t>(old[p]),
            static_cast<std::uint16_t>(nearest[p])};
      }
    }
    __syncthreads();
    const unsigned moves = shared.moves_so_far - moves_done;
    // Two calls, so that the compiler knows which memory each atomic operation is in.
    if (shared_sums > 0) {
      add_moves(state, tile, shared.moves, moves, shared.sums);
    } else {
      add_moves(state, tile, shared.moves, moves, state.sums);
    }
    moves_done += moves;
    __syncthreads();
  }
  if (moves_done == 0) return;
  if (threadIdx.x == 0) gpu::atomic_or(&state.moved[pass], 1U);
  for (unsigned i = threadIdx.x; i < shared_sums; i += threads) {
    if (shared.sums[i] != 0) points::add_atomically(&state.sums[i], shared.sums[i]);
  }
}

__global__ void __launch_bounds__(threads) centers_kernel(State state, bool is_start) {
  const unsigned dimensions = state.columns.dimensions;
  const auto i = static_cast<unsigned>(gpu::global_thread());
  if (i >= state.k * dimensions) return;
  const unsigned f = i % dimensions;
  const Fixed* const sums = state.sums + i / dimensions * state.sums_in_row();
  if (!is_start && sums[dimensions] == 0) return;
  const float value = is_start ? state.arrays.points[i]
                               : points::mean_of(sums[f], sums[dimensions], state.arrays.scales[f]);
  state.arrays.centers[i] = value;
  state.groups[points::place_in_groups(i / dimensions, f, dimensions)] = value;
}

Cluster::Call prepare(Device& device, const Problem& problem) {
  const auto [n, dimensions, k, most_passes] = problem;
  const Buffer<float> columns(device, round_up(n, points::square_side) * dimensions);
  const Buffer<float> groups(device, round_up(k, targets_in_group) * dimensions);
  const Buffer<Fixed> sums(device, k * (dimensions + 1));
  const Buffer<unsigned> moved(device, most_passes);
  const Buffer<unsigned> last_moved(device, 1, Memory::pinned);
  const gpu::Grid tiles =
      gpu::resident_grid(assign_kernel, ceil_div(n, tile_points), threads, device);
  const gpu::Grid centers{ceil_div(k * dimensions, threads), threads};
  return [=](const Arrays& arrays, Stream& stream) {
    const State state{arrays,
                      {columns.span().data(), problem.n, static_cast<unsigned>(problem.dimensions)},
                      static_cast<unsigned>(problem.k),
                      groups.span().data(),
                      sums.span().data(),
                      moved.span().data()};
    stream.fill_bytes(state.groups, 0, groups.span().size_bytes());
    stream.fill_bytes(state.sums, 0, sums.span().size_bytes());
    stream.fill_bytes(state.moved, 0, moved.span().size_bytes());
    transpose(arrays.points.data(), state.columns, stream);
    gpu::launch(centers_kernel, centers, stream, state, true);
    for (unsigned pass = 0; pass < problem.most_passes; ++pass) {
      gpu::launch(assign_kernel, tiles, stream, state, pass);
      gpu::launch(centers_kernel, centers, stream, state, false);
      if ((pass + 1) % passes_between_waits != 0) continue;
      copy(moved.span().subspan(pass, 1), last_moved.span(), stream);
      stream.wait();
      if (last_moved.span()[0] == 0) break;
    }
  };
}

const Provide<Cluster> cluster{prepare};

}  // namespace
}  // namespace shakedown::kmeans
