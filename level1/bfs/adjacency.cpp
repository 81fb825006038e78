// Sorting hundreds of millions of arcs would take far longer than the searches. So one pass deals
// them into buckets of neighbouring vertices, and each bucket is then radix-sorted in the cache.
#include "level1/bfs/adjacency.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "core/cpu/threads.hpp"

namespace shakedown::bfs {
namespace {

using Vertex = EdgeList::Vertex;
/// An arc's tail in the upper bits, and its head in the lower.
using Key = std::uint64_t;

constexpr unsigned most_bucket_bits = 10;
constexpr unsigned digit_bits = 11;
constexpr Count digit_values = Count{1} << digit_bits;

enum class Way { forward, backward, both };

/// The keys differ only in their lowest `bits`.
void radix_sort(std::span<Key> keys, unsigned bits, HostVector<Key>& spare) {
  if (keys.size() < digit_values / digit_bits) {
    std::ranges::sort(keys);
    return;
  }
  spare.resize(std::max(spare.size(), keys.size()));
  std::span<Key> from = keys;
  std::span<Key> to(spare.data(), keys.size());
  for (unsigned shift = 0; shift < bits; shift += digit_bits) {
    std::array<Count, digit_values> cursors{};
    for (const Key key : from) ++cursors[(key >> shift) % digit_values];
    std::exclusive_scan(cursors.begin(), cursors.end(), cursors.begin(), Count{0});
    for (const Key key : from) to[cursors[(key >> shift) % digit_values]++] = key;
    std::swap(from, to);
  }
  if (from.data() != keys.data()) std::ranges::copy(from, keys.begin());
}

class Buckets {
 public:
  Buckets(const EdgeList& list, Way way)
      : vertices_(list.vertices),
        id_bits_(static_cast<unsigned>(std::bit_width(vertices_ - 1))),
        shift_(id_bits_ - std::min(id_bits_, most_bucket_bits)),
        count_(((vertices_ - 1) >> shift_) + 1) {
    // Each thread has a cursor of its own in each bucket.
    std::vector<std::vector<Count>> cursors(cpu::thread_count(), std::vector<Count>(count_));
    for_each_arc(list, way, cursors, [](Count& cursor, Key /*key*/) { ++cursor; });
    Count total = 0;
    for (Count bucket = 0; bucket < count_; ++bucket) {
      for (std::vector<Count>& of_thread : cursors) {
        const Count arcs = std::exchange(of_thread[bucket], total);
        total += arcs;
      }
      starts_.push_back(total);
    }
    keys_.resize(total);
    for_each_arc(list, way, cursors, [&](Count& cursor, Key key) { keys_[cursor++] = key; });
  }

  Adjacency sort() && {
    std::vector<Count> kept(count_ + 1);
    cpu::parallel_for(count_, [&](cpu::Range buckets) {
      HostVector<Key> spare;
      for (Count bucket = buckets.begin; bucket < buckets.end; ++bucket) {
        const std::span<Key> keys = keys_of(bucket);
        radix_sort(keys, id_bits_ + shift_, spare);
        kept[bucket] = std::unique(keys.begin(), keys.end()) - keys.begin();
      }
    });
    std::exclusive_scan(kept.begin(), kept.end(), kept.begin(), Count{0});

    Adjacency adjacency{HostVector<Count>(vertices_ + 1), HostVector<Vertex>(kept.back())};
    cpu::parallel_for(count_, [&](cpu::Range buckets) {
      for (Count bucket = buckets.begin; bucket < buckets.end; ++bucket) {
        unpack(bucket, {kept[bucket], kept[bucket + 1]}, adjacency);
      }
    });
    adjacency.starts.back() = kept.back();
    return adjacency;
  }

 private:
  template <typename Visit>
  void for_each_arc(const EdgeList& list, Way way, std::vector<std::vector<Count>>& cursors,
                    const Visit& visit) const {
    cpu::parallel_for(cursors.size(), [&](cpu::Range threads) {
      for (Count thread = threads.begin; thread < threads.end; ++thread) {
        const auto arc = [&, own = cursors[thread].data()](Key tail, Key head) {
          visit(own[tail >> shift_], tail << id_bits_ | head);
        };
        const cpu::Range share = cpu::share_of(list.edges.size(), thread, cursors.size());
        for (const auto [from, to] : std::span(list.edges).subspan(share.begin, share.size())) {
          if (from == to) continue;
          if (way != Way::backward) arc(from, to);
          if (way != Way::forward) arc(to, from);
        }
      }
    });
  }

  std::span<Key> keys_of(Count bucket) {
    return std::span(keys_).first(starts_[bucket + 1]).subspan(starts_[bucket]);
  }

  void unpack(Count bucket, cpu::Range arcs, Adjacency& adjacency) {
    const Key head_mask = (Key{1} << id_bits_) - 1;
    const Key* key = keys_of(bucket).data();
    Count arc = arcs.begin;
    const Count end = std::min(vertices_, (bucket + 1) << shift_);
    for (Count vertex = bucket << shift_; vertex < end; ++vertex) {
      adjacency.starts[vertex] = arc;
      for (; arc < arcs.end && *key >> id_bits_ == vertex; ++arc, ++key) {
        adjacency.neighbours[arc] = static_cast<Vertex>(*key & head_mask);
      }
    }
  }

  Count vertices_;
  unsigned id_bits_;
  unsigned shift_;  ///< from a vertex to its bucket
  Count count_;
  std::vector<Count> starts_{0};
  HostVector<Key> keys_;
};

}  // namespace

HostGraph compress(EdgeList list) {
  if (!list.directed) {
    Buckets buckets(list, Way::both);
    list = {};  // lowers the peak of memory
    return {.out = std::move(buckets).sort()};
  }
  HostGraph graph{.out = Buckets(list, Way::forward).sort()};
  graph.in = Buckets(list, Way::backward).sort();
  if (graph.in == graph.out) graph.in.reset();
  return graph;
}

}  // namespace shakedown::bfs
