// A block grows one candidate at a time. Each thread keeps its part of the seed's free neighbours
// in a list of its own, which it shortens as it goes, so a step needs only the one barrier in the
// search for the least. The steps of a candidate and the rounds follow each other, so latency is
// the limit. A round is three launches, and the host does not wait for it.
#include <algorithm>
#include <bit>
#include <cmath>

#include "core/gpu/gpu.hpp"
#include "level2/qtc/qtc.hpp"

namespace shakedown::qtc {
namespace {

constexpr unsigned threads = 128;
constexpr unsigned most_choosing_threads = 1024;
constexpr unsigned narrowest_warp = 32;
constexpr unsigned widest_warp = 64;
constexpr unsigned most_shared_hopefuls = 1024;
constexpr std::int64_t no_offer = INT64_MIN;

struct Counters {
  unsigned suspects;
  Id clusters;
};

/// A neighbour of the seed that may yet join it.
struct alignas(16) Hopeful {
  float x;
  float y;
  float farthest;
  Id id;
};

struct State {
  Job job;
  Id* members;   ///< of each seed's candidate, where its neighbours are in the graph
  Id* sizes;     ///< 0 for a seed that is taken, or is not of the share
  Id* suspects;  ///< seeds that have lost a neighbour
  unsigned* is_suspect;
  Counters* counters;
  Hopeful* overflow;  ///< for each block, where shared memory is too small
};

struct WarpMaxima {
  std::int64_t of[2][most_choosing_threads / narrowest_warp];
};

/// In all threads. Calls take turns, so that one cannot overtake the reads of the last.
__device__ __forceinline__ std::int64_t block_max(std::int64_t value, unsigned block,
                                                  unsigned& turn) {
  SHAKEDOWN_UNROLL
  for (unsigned mask = gpu::warp_size / 2; mask > 0; mask /= 2) {
    value = std::max(value, gpu::shuffle_xor(value, mask));
  }
  std::int64_t* const of_warp = gpu::shared<WarpMaxima>().of[turn++ % 2];
  if (gpu::lane() == 0) of_warp[threadIdx.x / gpu::warp_size] = value;
  __syncthreads();
  for (unsigned i = 0; i < block / gpu::warp_size; ++i) value = std::max(value, of_warp[i]);
  return value;
}

__device__ __forceinline__ float look_up(const Graph& graph, Id from, Id to) {
  Count low = graph.starts[from];
  const Count end = graph.starts[from + 1];
  for (Count high = end; low < high;) {
    const Count middle = (low + high) / 2;
    if (graph.neighbours[middle] < to) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low < end && graph.neighbours[low] == to ? graph.distances[low] : HUGE_VALF;
}

/// Gives the candidate's size. A thread's list is every `threads`-th of `hopefuls`.
__device__ __forceinline__ Id grow(const State& state, Id seed, Hopeful* hopefuls, unsigned& turn) {
  const Graph& graph = state.job.graph;
  const auto position_of = [&](Id point) {
    using Position = gpu::Pack<float, 2>;
    return graph.plane == nullptr ? Position{}
                                  : reinterpret_cast<const Position*>(graph.plane)[point];
  };
  const Count start = graph.starts[seed];
  unsigned end = threadIdx.x;
  for (Count link = start + threadIdx.x; link < graph.starts[seed + 1]; link += threads) {
    const Id id = graph.neighbours[link];
    const auto position = position_of(id);
    if (state.job.labels[id] != unclustered) continue;
    hopefuls[end] = {position[0], position[1], 0, id};
    end += threads;
  }
  for (Id size = 1, newest = seed;; ++size) {
    const auto from = position_of(newest);
    std::int64_t best = no_offer;
    unsigned kept = threadIdx.x;
    for (unsigned i = threadIdx.x; i < end; i += threads) {
      Hopeful one = hopefuls[i];
      const float dx = one.x - from[0];
      const float dy = one.y - from[1];
      const float distance =
          graph.plane == nullptr ? look_up(graph, newest, one.id) : std::fma(dx, dx, dy * dy);
      one.farthest = std::fmax(one.farthest, distance);
      if (one.farthest > graph.limit || one.id == newest) continue;
      hopefuls[kept] = one;
      kept += threads;
      // Numbers that are not negative are ordered as their bits are.
      best = std::max(best, -(std::int64_t{std::bit_cast<Id>(one.farthest)} << 32U | one.id));
    }
    end = kept;
    best = block_max(best, threads, turn);
    if (best == no_offer) return size;
    newest = static_cast<Id>(-best & INT32_MAX);
    if (threadIdx.x == 0) state.members[start + size - 1] = newest;
  }
}

struct SharedHopefuls {
  Hopeful all[most_shared_hopefuls];
};

__global__ void __launch_bounds__(threads) grow_kernel(State state) {
  const Graph& graph = state.job.graph;
  unsigned turn = 0;
  for (unsigned i = blockIdx.x; i < state.counters->suspects; i += gridDim.x) {
    const Id seed = state.suspects[i];
    if (threadIdx.x == 0) state.is_suspect[seed] = 0;
    if (state.job.labels[seed] != unclustered) continue;
    const Count start = graph.starts[seed];
    const Id old_size = state.sizes[seed];
    bool is_broken = old_size == 0;
    for (Id m = static_cast<Id>(threadIdx.x); m < old_size - 1; m += Id{threads}) {
      is_broken |= state.job.labels[state.members[start + m]] != unclustered;
    }
    if (block_max(is_broken ? 1 : 0, threads, turn) == 0) continue;
    // Two calls, so that the compiler knows which memory the lists are in.
    const Id size =
        graph.starts[seed + 1] - start <= most_shared_hopefuls
            ? grow(state, seed, gpu::shared<SharedHopefuls>().all, turn)
            : grow(state, seed, state.overflow + blockIdx.x * graph.most_neighbours, turn);
    if (threadIdx.x == 0) state.sizes[seed] = size;
  }
}

/// One block.
__global__ void __launch_bounds__(most_choosing_threads) choose_kernel(State state) {
  const Job& job = state.job;
  std::int64_t best = 0;
  for (Count seed = job.share.first + threadIdx.x * job.share.step; seed < job.graph.n;
       seed += blockDim.x * job.share.step) {
    best = std::max(best, claim_of(state.sizes[seed], static_cast<Id>(seed)));
  }
  unsigned turn = 0;
  best = block_max(best, blockDim.x, turn);
  if (threadIdx.x == 0) {
    job.proposal[0] = size_of(best);
    job.proposal[1] = seed_of(best);
    state.counters->suspects = 0;
  }
  for (Id m = static_cast<Id>(threadIdx.x); m < size_of(best) - 1;
       m += static_cast<Id>(blockDim.x)) {
    job.proposal[2 + m] = state.members[job.graph.starts[seed_of(best)] + m];
  }
}

/// A block for each member. Suspects that are taken meanwhile are passed over later.
__global__ void __launch_bounds__(threads) take_kernel(State state, Id cluster) {
  const Job& job = state.job;
  const auto size = static_cast<unsigned>(job.proposal[0]);
  if (size < 2) return;
  if (gpu::global_thread() == 0) {
    job.seeds[cluster] = job.proposal[1];
    state.counters->clusters = cluster + 1;
  }
  for (unsigned m = blockIdx.x; m < size; m += gridDim.x) {
    const Id member = job.proposal[1 + m];
    if (threadIdx.x == 0) {
      job.labels[member] = cluster;
      state.sizes[member] = 0;
    }
    const Count end = job.graph.starts[member + 1];
    for (Count link = job.graph.starts[member] + threadIdx.x; link < end; link += threads) {
      const Id seed = job.graph.neighbours[link];
      // A stale read of either only costs an atomic operation.
      if (state.sizes[seed] < 2 || state.is_suspect[seed] != 0) continue;
      if (gpu::atomic_or(&state.is_suspect[seed], 1U) != 0) continue;
      state.suspects[gpu::atomic_add(&state.counters->suspects, 1U)] = seed;
    }
  }
}

__global__ void __launch_bounds__(threads) start_kernel(State state) {
  const Job& job = state.job;
  const Count point = gpu::global_thread();
  if (point >= job.graph.n) return;
  job.labels[point] = unclustered;
  job.seeds[point] = -1;
  state.sizes[point] = 0;
  state.is_suspect[point] = 0;
  if (job.share.has(point)) state.suspects[point / job.share.step] = static_cast<Id>(point);
  if (point > 0) return;
  const Count seeds = (job.graph.n + job.share.step - 1 - job.share.first) / job.share.step;
  *state.counters = {static_cast<unsigned>(seeds), 0};
}

/// One warp numbers the free points in their order.
__global__ void __launch_bounds__(widest_warp) finish_kernel(State state) {
  if (threadIdx.x >= gpu::warp_size) return;
  const Job& job = state.job;
  auto clusters = static_cast<unsigned>(state.counters->clusters);
  for (Count first = 0; first < job.graph.n; first += gpu::warp_size) {
    const Count point = first + threadIdx.x;
    const bool is_free = point < job.graph.n && job.labels[point] == unclustered;
    const std::uint64_t votes = gpu::ballot(is_free);
    const unsigned cluster =
        clusters + gpu::count_set_bits(votes & ((std::uint64_t{1} << threadIdx.x) - 1));
    if (is_free) {
      job.labels[point] = static_cast<Id>(cluster);
      job.seeds[cluster] = static_cast<Id>(point);
    }
    clusters += gpu::count_set_bits(votes);
  }
}

class GpuEngine : public Engine {
 public:
  GpuEngine(const Job& job, Stream& stream)
      : stream_(stream),
        growing_(gpu::resident_grid(grow_kernel, job.graph.n, threads, stream.device())),
        members_(stream.device(), job.graph.links),
        sizes_(stream.device(), job.graph.n),
        suspects_(stream.device(), job.graph.n),
        is_suspect_(stream.device(), job.graph.n),
        counters_(stream.device(), 1),
        overflow_(stream.device(), job.graph.most_neighbours > most_shared_hopefuls
                                       ? growing_.blocks * job.graph.most_neighbours
                                       : 0),
        state_{job,
               members_.span().data(),
               sizes_.span().data(),
               suspects_.span().data(),
               is_suspect_.span().data(),
               counters_.span().data(),
               overflow_.span().data()} {}

  void start() override {
    gpu::launch(start_kernel, {ceil_div(state_.job.graph.n, threads), threads}, stream_, state_);
  }

  void propose() override {
    const Count choosers =
        std::min<Count>(round_up(state_.job.graph.n, widest_warp), most_choosing_threads);
    gpu::launch(grow_kernel, growing_, stream_, state_);
    gpu::launch(choose_kernel, {1, static_cast<unsigned>(choosers)}, stream_, state_);
  }

  void take(Id cluster) override {
    const Count blocks =
        std::min(state_.job.graph.most_neighbours + 1, stream_.device().info().compute_units);
    gpu::launch(take_kernel, {blocks, threads}, stream_, state_, cluster);
  }

  void finish() override { gpu::launch(finish_kernel, {1, widest_warp}, stream_, state_); }

 private:
  Stream& stream_;
  gpu::Grid growing_;
  Buffer<Id> members_;
  Buffer<Id> sizes_;
  Buffer<Id> suspects_;
  Buffer<unsigned> is_suspect_;
  Buffer<Counters> counters_;
  Buffer<Hopeful> overflow_;
  State state_;
};

std::unique_ptr<Engine> make_engine(const Job& job, Stream& stream) {
  return std::make_unique<GpuEngine>(job, stream);
}

const Provide<MakeEngine> engine{make_engine};

}  // namespace
}  // namespace shakedown::qtc
