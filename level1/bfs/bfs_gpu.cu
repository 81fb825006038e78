// One kernel does the whole search, with a barrier across the grid after each level, so the host
// need not learn when to stop and a mesh's thousands of levels need no launches. Top down, a warp
// spreads the arcs of several pieces evenly over its lanes. Bottom up, each lane has a vertex, and
// the warp helps with long lists. The limit is scattered memory access, or on a mesh the barrier.
#include "core/gpu/gpu.hpp"
#include "level1/bfs/frontier.hpp"

namespace shakedown::bfs {
namespace {

using Word = unsigned;
using Total = unsigned long long;  // the 64-bit type that atomics take

constexpr unsigned threads = 512;
constexpr unsigned word_bits = 32;
constexpr unsigned least_warp_pieces = 8;  // enough to fill a warp on a mesh
constexpr unsigned tries_at_once = 4;
constexpr unsigned most_lone_tries = 32;
constexpr unsigned roll_is_closed = 1U << 31U;
constexpr unsigned most_roll_polls = 1024;
/// A phase adds to one tally while slow blocks read the last, and the next is cleared.
constexpr unsigned tallies = 3;

/// What a phase found.
struct Tally {
  Total pieces;
  Total arcs;
};

/// All zero at the launch. The counters that blocks poll have cache lines to themselves.
struct Control {
  alignas(128) unsigned roll;
  unsigned members;
  alignas(128) unsigned arrivals;
  alignas(128) Tally tally[tallies];
};

struct Workspace {
  Control* control;
  Word* visited;
  Word* other_visited;
  Piece* queue;
  Piece* next_queue;
};

struct BlockState {
  unsigned rank;
  unsigned members;
  Total arcs;
  Tally last;
};

/// The blocks that take part. A barrier would hang on a block that cannot start until another ends,
/// as on a device that is shared, so those that miss a roll call are left out.
class Team {
 public:
  __device__ explicit Team(Control* control) : control_(control) {
    BlockState& block = gpu::shared<BlockState>();
    if (threadIdx.x == 0) answer_roll(block);
    __syncthreads();
    rank_ = block.rank;
    members_ = block.members;
  }

  __device__ bool includes_this_block() const { return rank_ < members_; }
  __device__ Count thread() const { return Count{rank_} * threads + threadIdx.x; }
  __device__ Count size() const { return Count{members_} * threads; }
  __device__ Count first_of_warp() const { return thread() - gpu::lane(); }
  __device__ Tally& tally() const { return control_->tally[slot_]; }

  /// Waits for the whole team, and gives the phase's tally with every thread's `arcs` in it.
  __device__ Tally end_phase(Total arcs) {
    BlockState& block = gpu::shared<BlockState>();
    if (gpu::ballot(arcs != 0) != 0) {
      arcs = gpu::warp_sum(arcs);
      if (gpu::lane() == 0) gpu::atomic_add(&block.arcs, arcs);
    }
    const unsigned next_slot = slot_ + 1 == tallies ? 0 : slot_ + 1;
    arrivals_due_ += members_;
    __syncthreads();
    if (threadIdx.x == 0) {
      if (block.arcs != 0) gpu::atomic_add(&tally().arcs, block.arcs);
      block.arcs = 0;
      if (rank_ == 0) control_->tally[next_slot] = {};
      gpu::fence();
      gpu::atomic_add(&control_->arrivals, 1U);
      // The count may wrap, and may run ahead into the next phase.
      while (static_cast<int>(gpu::load_acquire(&control_->arrivals) - arrivals_due_) < 0) {
        gpu::pause();
      }
      block.last = tally();
    }
    __syncthreads();
    slot_ = next_slot;
    return block.last;
  }

 private:
  __device__ void answer_roll(BlockState& block) const {
    const unsigned rank = gpu::atomic_add(&control_->roll, 1U);
    if (rank == 0) {
      for (unsigned poll = 0; poll < most_roll_polls; ++poll) {
        if (gpu::load_acquire(&control_->roll) == gridDim.x) break;
        gpu::pause();
      }
      gpu::store_release(&control_->members, gpu::atomic_or(&control_->roll, roll_is_closed));
    }
    unsigned members = 0;
    while ((members = gpu::load_acquire(&control_->members)) == 0) gpu::pause();
    block = {rank, members, 0, {}};
  }

  Control* control_;
  unsigned rank_;
  unsigned members_;
  unsigned slot_ = 0;
  unsigned arrivals_due_ = 0;
};

/// Numbers the items that a warp's lanes hold, so that each lane can take any of them.
class Items {
 public:
  struct Place {
    unsigned lane;
    unsigned offset;  ///< among that lane's items
  };

  __device__ explicit Items(unsigned own) {
    unsigned through = own;
    SHAKEDOWN_UNROLL
    for (unsigned step = 1; step < gpu::warp_size; step *= 2) {
      const unsigned lower = gpu::shuffle(through, (gpu::lane() - step) % gpu::warp_size);
      if (gpu::lane() >= step) through += lower;
    }
    before_ = through - own;
    count_ = gpu::shuffle(through, gpu::warp_size - 1);
  }

  __device__ unsigned count() const { return count_; }

  /// The whole warp must call it.
  __device__ Place find(unsigned item) const {
    Place place{0, item};
    SHAKEDOWN_UNROLL
    for (unsigned step = gpu::warp_size / 2; step > 0; step /= 2) {
      const unsigned before = gpu::shuffle(before_, place.lane + step);
      if (before <= item) place = {place.lane + step, item - before};
    }
    return place;
  }

 private:
  unsigned before_;
  unsigned count_;
};

__device__ __forceinline__ Word bit_of(Vertex vertex) { return Word{1} << vertex % word_bits; }
__device__ __forceinline__ bool has(const Word* set, Vertex vertex) {
  return (set[vertex / word_bits] & bit_of(vertex)) != 0;
}

/// One thread's part in a search. Whole warps call these, and get the arcs of what the lane found.
struct Searcher {
  Graph graph;
  Level* levels;
  Workspace work;
  Team team;

  __device__ Count words() const { return ceil_div(graph.vertices(), word_bits); }

  /// One atomic operation makes room for the pieces of all the lanes.
  __device__ __forceinline__ unsigned enqueue(bool found, Vertex vertex) const {
    if (gpu::ballot(found) == 0) return 0;
    const Count begin = found ? graph.out.starts[vertex] : 0;
    const auto degree = found ? static_cast<unsigned>(graph.out.starts[vertex + 1] - begin) : 0U;
    const auto own = static_cast<unsigned>(ceil_div(degree, Piece::longest));
    const Items pieces(own);
    Total first = 0;
    if (gpu::lane() == 0) first = gpu::atomic_add(&team.tally().pieces, Total{pieces.count()});
    Piece* const places = work.next_queue + gpu::shuffle(first, 0);
    for (unsigned done = 0; done < pieces.count(); done += gpu::warp_size) {
      const unsigned piece = done + gpu::lane();
      const Items::Place owner = pieces.find(piece);
      const Count its_begin = gpu::shuffle(begin, owner.lane);
      const Count its_end = its_begin + gpu::shuffle(degree, owner.lane);
      if (piece < pieces.count())
        places[piece] = {its_begin + owner.offset * Piece::longest, its_end};
    }
    return degree;
  }

  __device__ __forceinline__ Total start(Vertex source) const {
    for (Count vertex = team.thread(); vertex < graph.vertices(); vertex += team.size()) {
      levels[vertex] = vertex == source ? 0 : unreached;
    }
    for (Count word = team.thread(); word < words(); word += team.size()) {
      work.visited[word] = word == source / word_bits ? bit_of(source) : 0;
    }
    return enqueue(team.thread() == 0, source);
  }

  __device__ __forceinline__ Total step_top_down(Count queued, Level level) const {
    // A short queue is spread over many warps, since each step of a warp waits for memory.
    unsigned share = least_warp_pieces;
    const Count warps = team.size() / gpu::warp_size;
    while (share < gpu::warp_size && share * warps < queued) share *= 2;
    Total found_arcs = 0;
    for (Count first = team.thread() / gpu::warp_size * share; first < queued;
         first += warps * share) {
      const bool has_piece = gpu::lane() < share && first + gpu::lane() < queued;
      const Piece piece = has_piece ? work.queue[first + gpu::lane()] : Piece(0, 0);
      const Items arcs(piece.length());
      for (unsigned done = 0; done < arcs.count(); done += gpu::warp_size) {
        const Items::Place owner = arcs.find(done + gpu::lane());
        const Count arc = gpu::shuffle(piece.begin(), owner.lane) + owner.offset;
        const bool has_arc = done + gpu::lane() < arcs.count();
        const Vertex vertex = has_arc ? graph.out.neighbours[arc] : 0;
        // The plain read may be stale, which only costs an atomic operation.
        const bool found = has_arc && !has(work.visited, vertex) &&
                           (gpu::atomic_or(work.visited + vertex / word_bits, bit_of(vertex)) &
                            bit_of(vertex)) == 0;
        if (found) levels[vertex] = level;
        found_arcs += enqueue(found, vertex);
      }
    }
    return found_arcs;
  }

  /// A visited neighbour can only be in the frontier, so the frontier needs no set of its own.
  __device__ __forceinline__ bool has_parent(Count begin, unsigned degree) const {
    const Vertex* const neighbours = graph.in.neighbours.data();
    bool found = false;
    for (unsigned tried = 0; !found && tried < degree && tried < most_lone_tries;
         tried += tries_at_once) {
      SHAKEDOWN_UNROLL
      for (unsigned i = 0; i < tries_at_once; ++i) {
        const unsigned arc = tried + i < degree ? tried + i : degree - 1;
        found |= has(work.visited, neighbours[begin + arc]);
      }
    }
    std::uint64_t waiting = gpu::ballot(!found && degree > most_lone_tries);
    for (; waiting != 0; waiting &= waiting - 1) {
      const unsigned owner = gpu::lowest_set_bit(waiting);
      const Vertex* const list = neighbours + gpu::shuffle(begin, owner);
      const unsigned length = gpu::shuffle(degree, owner);
      bool hit = false;
      for (unsigned tried = most_lone_tries; !hit && tried < length; tried += gpu::warp_size) {
        const unsigned arc = tried + gpu::lane();
        hit = gpu::ballot(arc < length && has(work.visited, list[arc])) != 0;
      }
      if (gpu::lane() == owner) found = hit;
    }
    return found;
  }

  __device__ __forceinline__ Total step_bottom_up(Level level) const {
    Total found_arcs = 0;
    for (Count first = team.first_of_warp(); first < graph.vertices(); first += team.size()) {
      const auto vertex = static_cast<Vertex>(first + gpu::lane());
      const bool exists = vertex < graph.vertices();
      const Word word = exists ? work.visited[vertex / word_bits] : ~Word{0};
      const bool seeks = (word & bit_of(vertex)) == 0;
      const Count begin = seeks ? graph.in.starts[vertex] : 0;
      const auto degree = seeks ? static_cast<unsigned>(graph.in.starts[vertex + 1] - begin) : 0U;
      const bool found = has_parent(begin, degree);
      if (found) {
        levels[vertex] = level;
        found_arcs += degree;
      }
      const auto from_here = static_cast<Word>(gpu::ballot(found) >> gpu::lane());
      if (exists && vertex % word_bits == 0)
        work.other_visited[vertex / word_bits] = word | from_here;
    }
    return found_arcs;
  }

  /// After a step bottom up, the two sets differ by the frontier.
  __device__ __forceinline__ void queue_last_found() const {
    for (Count first = team.first_of_warp(); first < words(); first += team.size()) {
      const Count word = first + gpu::lane();
      Word bits = word < words() ? work.visited[word] ^ work.other_visited[word] : 0;
      for (; gpu::ballot(bits != 0) != 0; bits &= bits - 1) {
        const unsigned bit = bits != 0 ? gpu::lowest_set_bit(bits) : 0;
        enqueue(bits != 0, static_cast<Vertex>(word * word_bits + bit));
      }
    }
  }
};

template <typename T>
__device__ __forceinline__ void exchange(T*& first, T*& second) {
  T* const held = first;
  first = second;
  second = held;
}

__global__ void __launch_bounds__(threads)
    search_kernel(Graph graph, Vertex source, Level* levels, Workspace workspace) {
  Searcher searcher{graph, levels, workspace, Team(workspace.control)};
  Team& team = searcher.team;
  Workspace& work = searcher.work;
  if (!team.includes_this_block()) return;

  Tally frontier = team.end_phase(searcher.start(source));
  Direction direction(graph);
  bool has_queue = true;
  for (Level level = 0; frontier.arcs > 0;) {
    ++level;
    if (direction.goes_bottom_up(frontier.arcs)) {
      frontier = team.end_phase(searcher.step_bottom_up(level));
      exchange(work.visited, work.other_visited);
      has_queue = false;
      continue;
    }
    if (!has_queue) {
      searcher.queue_last_found();
      frontier = team.end_phase(0);
      has_queue = true;
    }
    exchange(work.queue, work.next_queue);
    frontier = team.end_phase(searcher.step_top_down(frontier.pieces, level));
  }
}

Search::Call prepare(Device& device, const Graph& graph) {
  const Count words = ceil_div(graph.vertices(), word_bits);
  const Count pieces = Piece::most_in(graph);
  const Buffer<Control> control(device, 1);
  const Buffer<Word> sets[] = {{device, words}, {device, words}};
  const Buffer<Piece> queues[] = {{device, pieces}, {device, pieces}};
  const gpu::Grid grid =
      gpu::resident_grid(search_kernel, ceil_div(pieces, threads), threads, device);
  return [=](Vertex source, DeviceSpan<Level> levels, Stream& stream) {
    stream.fill_bytes(control.span().data(), 0, sizeof(Control));
    gpu::launch(search_kernel, grid, stream, graph, source, levels.data(),
                {control.span().data(), sets[0].span().data(), sets[1].span().data(),
                 queues[0].span().data(), queues[1].span().data()});
  };
}

const Provide<Search> provided{prepare};

}  // namespace
}  // namespace shakedown::bfs
