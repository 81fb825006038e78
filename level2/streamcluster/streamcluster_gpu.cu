// Measuring the costs at one centre reads all the coordinates, so the memory limits it. The other
// steps are short, and the wait for their results counts, so candidates are weighed many at a time.
// Sums by label would make atomic operations collide: each thread has its own in shared memory.
#include <algorithm>
#include <cstring>

#include "level2/points/columns_gpu.hpp"
#include "level2/streamcluster/streamcluster.hpp"

namespace shakedown::streamcluster {
namespace {

using points::Four;
using points::targets_in_group;
using points::to_fixed;

constexpr unsigned threads = 64;
constexpr unsigned labels_at_once = 24;  // 12 KiB for a block
constexpr unsigned points_at_once = 4;
constexpr Count candidates_at_once = 16;
constexpr Count blocks_for_each_unit = 16;

struct State {
  Batch batch;
  points::Columns columns;
  float* rows;
  float* costs;
  float cost_scale;
  const Label* list;  ///< what the host last sent

  constexpr float* row(Count index) const { return rows + index * columns.stride(); }
};

__global__ void __launch_bounds__(threads)
    gather_kernel(State state, unsigned targets, float* groups) {
  const unsigned dimensions = state.columns.dimensions;
  const Count i = gpu::global_thread();
  const Count target = i / dimensions;
  if (target >= round_up(targets, targets_in_group)) return;
  const Count point = state.list[target < targets ? target : 0];
  groups[points::place_in_groups(target, i % dimensions, dimensions)] =
      state.batch.points[point * dimensions + i % dimensions];
}

/// Neighbouring blocks take the same points, which then come from the L2 cache.
__global__ void __launch_bounds__(threads)
    measure_kernel(State state, const float* __restrict__ groups, unsigned targets,
                   Count first_row) {
  constexpr unsigned tile_points = threads * Four::size;
  const Count group_count = ceil_div(targets, targets_in_group);
  const Count pieces = group_count * ceil_div(state.batch.size, tile_points);
  for (Count piece = blockIdx.x; piece < pieces; piece += gridDim.x) {
    const Count group = piece % group_count * targets_in_group;
    const Count first = piece / group_count * tile_points + threadIdx.x * Four::size;
    if (first >= state.batch.size) return;
    Four costs[targets_in_group];
    measure_group(state.columns, first, groups + group * state.columns.dimensions, costs);
    SHAKEDOWN_UNROLL
    for (unsigned p = 0; p < Four::size; ++p) {
      if (state.batch.weights == nullptr || first + p >= state.batch.size) continue;
      const auto weight = static_cast<float>(state.batch.weights[first + p]);
      SHAKEDOWN_UNROLL
      for (Four& to_target : costs) to_target[p] *= weight;
    }
    SHAKEDOWN_UNROLL
    for (unsigned t = 0; t < targets_in_group; ++t) {
      if (group + t >= targets) continue;
      reinterpret_cast<Four*>(state.row(first_row + group + t))[first / Four::size] = costs[t];
    }
  }
}

/// Leaves a standing for each block.
__global__ void __launch_bounds__(threads)
    offer_kernel(State state, Count row, Label label, Lottery lottery, Standing* standings) {
  Standing mine;
  for (Count i = gpu::global_thread(); i < state.batch.size; i += gpu::grid_threads()) {
    const float offered = state.row(row)[i];
    const bool moves = label == 0 || offered < state.costs[i];
    const float cost = moves ? offered : state.costs[i];
    if (moves) {
      state.costs[i] = cost;
      state.batch.labels[i] = label;
    }
    mine.add({lottery.turn_if_opening(i, cost), to_fixed(cost, state.cost_scale)});
  }
  SHAKEDOWN_UNROLL
  for (unsigned mask = gpu::warp_size / 2; mask > 0; mask /= 2) {
    mine.add({gpu::shuffle_xor(mine.next_turn, mask), gpu::shuffle_xor(mine.total_cost, mask)});
  }
  struct OfLastWarp {
    std::uint64_t next_turn;
    Fixed total_cost;
  };
  static_assert(threads <= 2 * gpu::warp_size);
  auto& last = gpu::shared<OfLastWarp>();
  if (threadIdx.x == threads - 1) last = {mine.next_turn, mine.total_cost};
  __syncthreads();
  if (threadIdx.x > 0) return;
  if (threads > gpu::warp_size) mine.add({last.next_turn, last.total_cost});
  standings[blockIdx.x] = mine;
}

struct Term {
  unsigned label;
  Fixed value;
};

struct CostChanges {
  State state;
  Count k;  // 64-bit, as padding here would go to scratch on AMD's GPUs

  __device__ Term operator()(unsigned row, Count point) const {
    const float change = state.row(state.list[row])[point] - state.costs[point];
    auto label = static_cast<unsigned>(state.batch.labels[point]);
    if (change < 0) label = static_cast<unsigned>(k);
    return {label, to_fixed(change, state.cost_scale)};
  }
};

struct WeightedCoordinates {
  State state;
  const float* scales;

  __device__ Term operator()(unsigned f, Count point) const {
    const Fixed weight = state.batch.weights == nullptr ? 1 : state.batch.weights[point];
    const auto label = static_cast<unsigned>(state.batch.labels[point]);
    if (f == state.columns.dimensions) return {label, weight};
    const float coordinate = state.columns.values[f * state.columns.stride() + point];
    return {label, weight * to_fixed(coordinate, scales[f])};
  }
};

struct PrivateSums {
  Fixed of[labels_at_once][threads];
};

/// A block takes one row, one slice of the points, and some of the labels.
template <typename Terms>
__global__ void __launch_bounds__(threads)
    sum_kernel(Terms terms, unsigned rows, unsigned slices, unsigned labels, Fixed* sums) {
  const unsigned row = blockIdx.x % rows;
  const unsigned slice = blockIdx.x / rows % slices;
  const unsigned first_label = blockIdx.x / rows / slices * labels_at_once;
  const unsigned mine =
      labels - first_label < labels_at_once ? labels - first_label : labels_at_once;
  auto& own = gpu::shared<PrivateSums>().of;
  for (unsigned label = 0; label < mine; ++label) own[label][threadIdx.x] = 0;
  const Count size = terms.state.batch.size;
  const Count step = Count{slices} * threads;
  for (Count first = slice * threads + threadIdx.x; first < size; first += points_at_once * step) {
    Term found[points_at_once];
    SHAKEDOWN_UNROLL
    for (unsigned p = 0; p < points_at_once; ++p) {
      // The loads do not wait for a branch, so that all are in flight together.
      const Count point = first + p * step;
      found[p] = terms(row, point < size ? point : first);
      if (point >= size) found[p].value = 0;
    }
    SHAKEDOWN_UNROLL
    for (const Term& term : found) {
      if (term.label - first_label < mine) own[term.label - first_label][threadIdx.x] += term.value;
    }
  }
  __syncthreads();
  if (threadIdx.x >= mine) return;
  Fixed sum = 0;
  for (unsigned i = 0; i < threads; ++i) sum += own[threadIdx.x][(i + threadIdx.x) % threads];
  points::add_atomically(&sums[Count{row} * labels + first_label + threadIdx.x], sum);
}

__global__ void __launch_bounds__(threads) open_kernel(State state, Count row, Label label) {
  for (Count i = gpu::global_thread(); i < state.batch.size; i += gpu::grid_threads()) {
    const float offered = state.row(row)[i];
    const Label name = offered < state.costs[i] ? label : state.list[state.batch.labels[i]];
    state.batch.labels[i] = name;
    if (name == label) state.costs[i] = offered;
  }
}

__global__ void __launch_bounds__(threads)
    rename_kernel(Label* labels, Count size, const Label* __restrict__ names) {
  for (Count i = gpu::global_thread(); i < size; i += gpu::grid_threads()) {
    labels[i] = names[labels[i]];
  }
}

/// An array on the device, and a pinned one through which it is copied.
template <typename T>
struct Mirrored {
  Mirrored(Device& owner, Count size) : device(owner, size), host(owner, size, Memory::pinned) {}

  std::span<const T> fetch(Count size, Stream& stream) const {
    stream.copy_bytes(host.span().data(), device.span().data(), size * sizeof(T));
    stream.wait();
    return {host.span().data(), size};
  }

  Buffer<T> device;
  Buffer<T> host;
};

class GpuEngine : public Engine {
 public:
  GpuEngine(const Plan& plan, DeviceSpan<const float> scales, Stream& stream)
      : stream_(stream),
        scales_(scales.data()),
        most_blocks_(blocks_for_each_unit * stream.device().info().compute_units),
        columns_(stream.device(), round_up(plan.capacity, points::square_side) * plan.dimensions),
        rows_(stream.device(), round_up(plan.capacity, points::square_side) * plan.rows),
        costs_(stream.device(), plan.capacity),
        groups_(stream.device(), round_up(plan.rows, targets_in_group) * plan.dimensions),
        list_(stream.device(), std::max(plan.most_open, candidates_at_once)),
        standings_(stream.device(), most_blocks_),
        sums_(stream.device(), std::max(candidates_at_once * (plan.most_open + 1),
                                        (plan.dimensions + 1) * plan.most_centers)),
        state_{.columns = {columns_.span().data(), 0, static_cast<unsigned>(plan.dimensions)},
               .rows = rows_.span().data(),
               .costs = costs_.span().data(),
               .cost_scale = plan.cost_scale,
               .list = list_.device.span().data()} {}

  Count rows_at_once() const override { return candidates_at_once; }

  void copy(void* to, const void* from, Count bytes) override {
    stream_.copy_bytes(to, from, bytes);
    stream_.wait();
  }

  void take(const Batch& batch) override {
    state_.batch = batch;
    state_.columns.n = batch.size;
    transpose(batch.points, state_.columns, stream_);
  }

  void measure(std::span<const Label> points, Count first_row) override {
    send(points);
    const auto targets = static_cast<unsigned>(points.size());
    const Count groups = ceil_div(targets, targets_in_group);
    const Count numbers = groups * targets_in_group * state_.columns.dimensions;
    gpu::launch(gather_kernel, {ceil_div(numbers, threads), threads}, stream_, state_, targets,
                groups_.span().data());
    const Count tiles = ceil_div(state_.batch.size, threads * Four::size);
    gpu::launch(measure_kernel, gpu::grid_for(groups * tiles, threads), stream_, state_,
                groups_.span().data(), targets, first_row);
  }

  Standing offer(Count row, Label label, const Lottery& lottery) override {
    const gpu::Grid grid = grid_over(state_.batch.size);
    gpu::launch(offer_kernel, grid, stream_, state_, row, label, lottery,
                standings_.device.span().data());
    Standing standing;
    for (const Standing& of_block : standings_.fetch(grid.blocks, stream_)) standing.add(of_block);
    return standing;
  }

  void weigh(std::span<const Label> rows, Count k, std::span<Fixed> sums) override {
    send(rows);
    sum_by_label(CostChanges{state_, k}, k + 1, sums);
  }

  void open(Count row, Label label, std::span<const Label> names) override {
    send(names);
    gpu::launch(open_kernel, grid_over(state_.batch.size), stream_, state_, row, label);
  }

  void sum_members(Count k, std::span<Fixed> sums) override {
    sum_by_label(WeightedCoordinates{state_, scales_}, k, sums);
  }

  void rename(Label* labels, Count size, std::span<const Label> names) override {
    send(names);
    gpu::launch(rename_kernel, grid_over(size), stream_, labels, size, state_.list);
  }

 private:
  gpu::Grid grid_over(Count size) const {
    return {std::min(ceil_div(size, threads), most_blocks_), threads};
  }

  void send(std::span<const Label> list) {
    stream_.wait();  // the last list may still be on its way
    std::memcpy(list_.host.span().data(), list.data(), list.size_bytes());
    stream_.copy_bytes(list_.device.span().data(), list_.host.span().data(), list.size_bytes());
  }

  template <typename Terms>
  void sum_by_label(const Terms& terms, Count labels, std::span<Fixed> sums) {
    const Count rows = sums.size() / labels;
    const Count pieces = rows * ceil_div(labels, labels_at_once);
    const Count slices = std::clamp<Count>(most_blocks_ / pieces, 1,
                                           ceil_div(state_.batch.size, threads * points_at_once));
    stream_.fill_bytes(sums_.device.span().data(), 0, sums.size_bytes());
    gpu::launch(sum_kernel<Terms>, {pieces * slices, threads}, stream_, terms,
                static_cast<unsigned>(rows), static_cast<unsigned>(slices),
                static_cast<unsigned>(labels), sums_.device.span().data());
    std::memcpy(sums.data(), sums_.fetch(sums.size(), stream_).data(), sums.size_bytes());
  }

  Stream& stream_;
  const float* scales_;
  Count most_blocks_;
  Buffer<float> columns_;
  Buffer<float> rows_;
  Buffer<float> costs_;
  Buffer<float> groups_;
  Mirrored<Label> list_;
  Mirrored<Standing> standings_;
  Mirrored<Fixed> sums_;
  State state_;
};

std::unique_ptr<Engine> make_engine(const Plan& plan, DeviceSpan<const float> scales,
                                    Stream& stream) {
  return std::make_unique<GpuEngine>(plan, scales, stream);
}

const Provide<MakeEngine> engine{make_engine};

}  // namespace
}  // namespace shakedown::streamcluster
