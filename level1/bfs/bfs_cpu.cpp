// The limits are cache misses, and branches on whether a vertex is visited, which no predictor can
// learn. So both directions work in batches, through short loops that filter without branching and
// keep many misses in flight. Those are bit tests at scattered addresses, so they are not SIMD.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <span>
#include <utility>

#include "core/cpu/threads.hpp"
#include "level1/bfs/frontier.hpp"

namespace shakedown::bfs {
namespace {

using Word = std::uint64_t;
constexpr Count word_bits = 64;

constexpr Count batch = 512;
constexpr Count prefetch_distance = 16;
constexpr Count task_pieces = 64;
constexpr Count task_words = 128;
/// Below this, sharing a level and its cache lines out costs more than it saves.
constexpr Count least_shared_arcs = 32768;
constexpr Count least_shared_vertices = 65536;

Word bit_of(Count vertex) { return Word{1} << vertex % word_bits; }
Word has(const Word* set, Count vertex) {
  return set[vertex / word_bits] >> vertex % word_bits & 1U;
}

/// Deals out the parts of [0, size) to whichever thread is free.
class Tasks {
 public:
  Tasks(Count size, Count grain) : size_(size), grain_(grain) {}

  template <typename Body>
  void for_each(const Body& body) {
    for (Count begin = next_.fetch_add(grain_); begin < size_; begin = next_.fetch_add(grain_)) {
      body(cpu::Range{begin, std::min(begin + grain_, size_)});
    }
  }

  /// `work` runs once on each thread that takes part. Gives the sum of what they return.
  template <typename Work>
  Count run(bool shared, const Work& work) {
    if (!shared || size_ <= grain_) {
      grain_ = size_;
      return work(false);
    }
    std::atomic<Count> sum = 0;
    cpu::parallel_for(cpu::thread_count(),
                      [&](cpu::Range /*thread*/) { sum += work(cpu::thread_count() > 1); });
    return sum;
  }

 private:
  Count size_;
  Count grain_;
  std::atomic<Count> next_ = 0;
};

class Searcher {
 public:
  Searcher(Device& device, const Graph& graph)
      : graph_(graph),
        words_(ceil_div(graph.vertices(), word_bits)),
        visited_(device, words_),
        other_visited_(device, words_),
        queue_(device, Piece::most_in(graph)),
        next_queue_(device, Piece::most_in(graph)) {}

  void operator()(Vertex source, DeviceSpan<Level> levels, Stream& stream) {
    levels_ = levels.data();
    level_ = 0;
    queued_ = 0;
    Count arcs = start(source, stream);
    Direction direction(graph_);
    for (bool has_queue = true; arcs > 0;) {
      ++level_;
      const bool bottom_up = direction.goes_bottom_up(arcs);
      if (!bottom_up && !has_queue) arcs = queue_last_found();
      arcs = bottom_up ? step_bottom_up() : step_top_down(arcs);
      has_queue = !bottom_up;
    }
  }

 private:
  /// The arcs of an unvisited vertex that have yet to be tried.
  struct Seeker {
    const Vertex* next;
    std::uint32_t left;
    Vertex vertex;
  };

  // start and the functions that step or queue give the arcs of the vertices that they found.

  Count start(Vertex source, Stream& stream) {
    static_assert(unreached == -1);
    stream.fill_bytes(levels_, 0xFF, graph_.vertices() * sizeof(Level));
    const DeviceSpan<Word> visited = visited_.span();
    stream.fill_bytes(visited.data(), 0, visited.size_bytes());
    visited[source / word_bits] = bit_of(source);
    levels_[source] = 0;
    return enqueue({&source, 1});
  }

  Count enqueue(std::span<const Vertex> vertices) {
    const Count* const starts = graph_.out.starts.data();
    Count arcs = 0;
    Count pieces = 0;
    for (const Vertex vertex : vertices) {
      const Count degree = starts[vertex + 1] - starts[vertex];
      arcs += degree;
      pieces += (degree + Piece::longest - 1) / Piece::longest;
    }
    Piece* place = next_queue_.span().data() + std::atomic_ref(queued_).fetch_add(pieces);
    for (const Vertex vertex : vertices) {
      const Count end = starts[vertex + 1];
      for (Count arc = starts[vertex]; arc < end; arc += Piece::longest) *place++ = {arc, end};
    }
    return arcs;
  }

  /// Visits those of the candidates that no thread has visited, each once.
  Count claim(std::span<Vertex> candidates, bool contended) {
    Word* const visited = visited_.span().data();
    Count won = 0;
    for (const Vertex vertex : candidates) {
      __builtin_prefetch(&graph_.out.starts[vertex]);
      __builtin_prefetch(levels_ + vertex, 1);
      Word& word = visited[vertex / word_bits];
      const Word bit = bit_of(vertex);
      const bool was_visited = contended ? (std::atomic_ref(word).fetch_or(bit) & bit) != 0
                                         : (std::exchange(word, word | bit) & bit) != 0;
      candidates[won] = vertex;
      won += was_visited ? 0 : 1;
    }
    const Level level = level_;
    for (const Vertex vertex : candidates.first(won)) levels_[vertex] = level;
    return enqueue(candidates.first(won));
  }

  Count step_top_down(Count frontier_arcs) {
    std::swap(queue_, next_queue_);
    const Count size = std::exchange(queued_, 0);
    Tasks tasks(size, task_pieces);
    return tasks.run(frontier_arcs >= least_shared_arcs, [&](bool contended) {
      const Piece* const queue = queue_.span().data();
      const Vertex* const neighbours = graph_.out.neighbours.data();
      Word* const visited = visited_.span().data();
      std::array<Vertex, batch + Piece::longest> candidates;
      Count held = 0;
      Count arcs = 0;
      tasks.for_each([&](cpu::Range pieces) {
        for (Count i = pieces.begin; i < pieces.end; ++i) {
          __builtin_prefetch(neighbours + queue[std::min(i + prefetch_distance, size - 1)].begin());
          for (const Vertex vertex : std::span(neighbours + queue[i].begin(), queue[i].length())) {
            const Word word =
                std::atomic_ref(visited[vertex / word_bits]).load(std::memory_order_relaxed);
            candidates[held] = vertex;
            held += ~word >> vertex % word_bits & 1U;
          }
          if (held >= batch) arcs += claim({candidates.data(), std::exchange(held, 0)}, contended);
        }
      });
      return arcs + claim({candidates.data(), held}, contended);
    });
  }

  /// Each seeker tries a few more arcs. Those that must go on are kept at the front, and counted.
  /// A visited neighbour can only be in the frontier, so the frontier needs no set of its own.
  template <std::uint32_t tries>
  Count seek(std::span<Seeker> seekers, Vertex* found, Count& found_count) const {
    const Word* const visited = visited_.span().data();
    Count kept = 0;
    Count hits = found_count;
    for (const Seeker seeker : seekers) {
      Word hit = 0;
#pragma GCC unroll 4
      for (std::uint32_t i = 0; i < tries; ++i) {
        hit |= has(visited, seeker.next[std::min(i, seeker.left - 1)]);
      }
      found[hits] = seeker.vertex;
      hits += hit;
      seekers[kept] = {seeker.next + std::min(tries, seeker.left), seeker.left - tries,
                       seeker.vertex};
      kept += ~hit & static_cast<Word>(seeker.left > tries);
    }
    found_count = hits;
    return kept;
  }

  /// `words` hold one batch of vertices at most.
  Count find_parents(cpu::Range words) {
    const Word* const visited = visited_.span().data();
    Word* const next_visited = other_visited_.span().data();
    const Count* const starts = graph_.in.starts.data();
    const Vertex* const neighbours = graph_.in.neighbours.data();
    std::array<Seeker, batch> seekers;
    Count seeking = 0;
    for (Count word = words.begin; word < words.end; ++word) {
      const Count beyond = std::max((word + 1) * word_bits, graph_.vertices()) - graph_.vertices();
      Word orphans = 0;
      for (Word bits = ~visited[word] & ~Word{0} >> beyond; bits != 0; bits &= bits - 1) {
        const auto vertex = static_cast<Vertex>(word * word_bits + std::countr_zero(bits));
        const auto degree = static_cast<std::uint32_t>(starts[vertex + 1] - starts[vertex]);
        __builtin_prefetch(neighbours + starts[vertex]);
        seekers[seeking] = {neighbours + starts[vertex], degree, vertex};
        seeking += static_cast<Count>(degree != 0);
        orphans |= static_cast<Word>(degree == 0) << vertex % word_bits;
      }
      // A vertex without edges is nobody's parent, so later steps may pass it over as visited.
      next_visited[word] = visited[word] | (graph_.is_undirected() ? orphans : 0);
    }

    std::array<Vertex, batch> found;
    Count found_count = 0;
    seeking = seek<2>({seekers.data(), seeking}, found.data(), found_count);
    while (seeking > 0) seeking = seek<4>({seekers.data(), seeking}, found.data(), found_count);

    const Level level = level_;
    Count arcs = 0;
    for (const Vertex vertex : std::span(found.data(), found_count)) {
      levels_[vertex] = level;
      next_visited[vertex / word_bits] |= bit_of(vertex);
      arcs += starts[vertex + 1] - starts[vertex];
    }
    return arcs;
  }

  /// Sums `body` over every batch of words.
  template <typename Body>
  Count sweep(const Body& body) {
    constexpr Count batch_words = batch / word_bits;
    Tasks tasks(words_, task_words);
    return tasks.run(graph_.vertices() >= least_shared_vertices, [&](bool /*contended*/) {
      Count sum = 0;
      tasks.for_each([&](cpu::Range words) {
        for (Count word = words.begin; word < words.end; word += batch_words) {
          sum += body(cpu::Range{word, std::min(word + batch_words, words.end)});
        }
      });
      return sum;
    });
  }

  Count step_bottom_up() {
    const Count arcs = sweep([&](cpu::Range words) { return find_parents(words); });
    std::swap(visited_, other_visited_);
    return arcs;
  }

  /// After a step bottom up, the two sets differ by the frontier.
  Count queue_last_found() {
    queued_ = 0;
    return sweep([&](cpu::Range words) {
      std::array<Vertex, batch> found;
      Count size = 0;
      for (Count word = words.begin; word < words.end; ++word) {
        Word bits = visited_.span()[word] ^ other_visited_.span()[word];
        for (; bits != 0; bits &= bits - 1) {
          found[size++] = static_cast<Vertex>(word * word_bits + std::countr_zero(bits));
        }
      }
      return size == 0 ? 0 : enqueue({found.data(), size});
    });
  }

  Graph graph_;
  Count words_;
  Buffer<Word> visited_;
  Buffer<Word> other_visited_;
  Buffer<Piece> queue_;
  Buffer<Piece> next_queue_;
  Level* levels_ = nullptr;
  Level level_ = 0;
  alignas(64) Count queued_ = 0;  ///< in next_queue_; threads contend for its cache line
};

Search::Call prepare(Device& device, const Graph& graph) { return Searcher(device, graph); }
const Provide<Search> provided{prepare};

}  // namespace
}  // namespace shakedown::bfs
