// A thread grows one candidate at a time. The seed's free neighbours lie in the L1 cache, and one
// sweep of them with vectors both updates their largest distances and finds the least. Those that
// have joined or are too far are swept out only now and then.
#include <algorithm>
#include <atomic>
#include <vector>

#include "core/cpu/threads.hpp"
#include "level2/qtc/qtc.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/qtc/qtc_cpu.cpp"
#include <hwy/foreach_target.h>

#include "level2/points/fused_cpu.hpp"

HWY_BEFORE_NAMESPACE();
namespace shakedown::qtc::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace simd = points::HWY_NAMESPACE;

/// Raises each `farthest` to the squared distance from `from`, and gives the place of the first
/// least one. The arrays are padded to whole vectors.
Count sweep(const float* x, const float* y, float* farthest, Count size, const float* from) {
  const simd::Tag tag;
  const hn::RebindToSigned<simd::Tag> whole;
  const auto from_x = hn::Set(tag, from[0]);
  const auto from_y = hn::Set(tag, from[1]);
  // Numbers that are not negative are ordered as their bits are, and integers compare sooner.
  const auto last = hn::Set(whole, INT32_MAX);
  auto least = last;
  auto best = hn::Zero(whole);
  auto places = hn::Iota(whole, 0);
  for (Count i = 0; i < size; i += simd::lanes) {
    const auto dx = hn::Sub(hn::Load(tag, x + i), from_x);
    const auto dy = hn::Sub(hn::Load(tag, y + i), from_y);
    const auto raised = hn::Max(hn::Load(tag, farthest + i), simd::add_square(dx, hn::Mul(dy, dy)));
    hn::Store(raised, tag, farthest + i);
    const auto bits = hn::BitCast(whole, raised);
    best = hn::IfThenElse(hn::Lt(bits, least), places, best);
    least = hn::Min(least, bits);
    places = hn::Add(places, hn::Set(whole, Id{simd::lanes}));
  }
  const auto is_least = hn::Eq(least, hn::MinOfLanes(whole, least));
  return hn::GetLane(hn::MinOfLanes(whole, hn::IfThenElse(is_least, best, last)));
}

}  // namespace shakedown::qtc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::qtc {
namespace {

constexpr Count widest_vector = 16;
constexpr Count steps_between_cleanings = 16;

/// One thread's workspace: the neighbours of a seed that may yet join it, in ascending order.
class Grower {
 public:
  Grower(const Job& job, Device& device)
      : graph_(job.graph),
        labels_(job.labels),
        room_(round_up(graph_.most_neighbours + 1, widest_vector)),
        numbers_(device, 3 * room_),
        ids_(device, room_),
        x_(numbers_.span().data()),
        y_(x_ + room_),
        farthest_(y_ + room_) {}

  /// Writes the members after the seed, and gives their number.
  Id grow(Id seed, Id* members) const {
    Count size = gather(seed);
    Id found = 0;
    for (Id newest = seed; size > 0;) {
      const float origin[2] = {};
      if (graph_.plane == nullptr) look_up(newest, size);
      const Count best = sweep_(x_, y_, farthest_, size,
                                graph_.plane == nullptr ? origin : graph_.plane + 2 * newest);
      if (farthest_[best] > graph_.limit) break;
      newest = members[found++] = ids_.span()[best];
      farthest_[best] = HUGE_VALF;
      if (found % steps_between_cleanings == 0) size = clean(size);
    }
    return found;
  }

 private:
  void put(Count place, Id id, float x, float y, float farthest) const {
    ids_.span()[place] = id;
    x_[place] = x;
    y_[place] = y;
    farthest_[place] = farthest;
  }

  Count pad(Count size) const {
    for (Count i = size; i % widest_vector != 0; ++i) put(i, 0, 0, 0, HUGE_VALF);
    return size;
  }

  /// Without a plane all lie at the origin, so a sweep only finds the least.
  Count gather(Id seed) const {
    Count size = 0;
    const float* const plane = graph_.plane;
    for (Count i = graph_.starts[seed]; i < graph_.starts[seed + 1]; ++i) {
      const Id id = graph_.neighbours[i];
      put(size, id, plane == nullptr ? 0 : plane[2 * id], plane == nullptr ? 0 : plane[2 * id + 1],
          0);
      size += labels_[id] == unclustered ? 1 : 0;
    }
    return pad(size);
  }

  Count clean(Count size) const {
    Count kept = 0;
    for (Count i = 0; i < size; ++i) {
      const float farthest = farthest_[i];
      put(kept, ids_.span()[i], x_[i], y_[i], farthest);
      kept += farthest <= graph_.limit ? 1 : 0;
    }
    return pad(kept);
  }

  void look_up(Id newest, Count size) const {
    Count link = graph_.starts[newest];
    const Count end = graph_.starts[newest + 1];
    for (Count i = 0; i < size; ++i) {
      const Id id = ids_.span()[i];
      while (link < end && graph_.neighbours[link] < id) ++link;
      const bool is_near = link < end && graph_.neighbours[link] == id;
      farthest_[i] = is_near ? std::max(farthest_[i], graph_.distances[link]) : HUGE_VALF;
    }
  }

  Graph graph_;
  const Id* labels_;
  Count room_;
  Buffer<float> numbers_;
  Buffer<Id> ids_;
  float* x_;
  float* y_;
  float* farthest_;
  decltype(&HWY_STATIC_DISPATCH(sweep)) sweep_ =
      cpu::best_of(&HWY_STATIC_DISPATCH(sweep), HWY_CHOOSE_AVX2(sweep), HWY_CHOOSE_AVX3(sweep));
};

class CpuEngine : public Engine {
 public:
  CpuEngine(const Job& job, Device& device)
      : job_(job), members_(device, job.graph.links), sizes_(job.graph.n) {
    for (Count i = 0; i < cpu::thread_count(); ++i) growers_.emplace_back(job, device);
  }

  void start() override {
    std::fill_n(job_.labels, job_.graph.n, unclustered);
    std::ranges::fill(sizes_, 0);
    noted_in_.assign(job_.graph.n, -1);
    free_.clear();
    for (Count seed = job_.share.first; seed < job_.graph.n; seed += job_.share.step) {
      free_.push_back(static_cast<Id>(seed));
    }
    suspects_ = free_;
    clusters_ = 0;
  }

  void propose() override {
    std::atomic<Count> next = 0;
    cpu::parallel_for(std::min(growers_.size(), suspects_.size()), [&](cpu::Range thread) {
      for (Count i = next++; i < suspects_.size(); i = next++) {
        const Id seed = suspects_[i];
        if (is_intact(seed)) continue;
        sizes_[seed] = 1 + growers_[thread.begin].grow(seed, members_of(seed));
      }
    });
    suspects_.clear();
    std::erase_if(free_, [&](Id seed) { return !is_free(seed); });
    std::int64_t best = 0;
    for (const Id seed : free_) best = std::max(best, claim_of(sizes_[seed], seed));
    job_.proposal[0] = size_of(best);
    if (best == 0) return;
    job_.proposal[1] = seed_of(best);
    std::copy_n(members_of(seed_of(best)), size_of(best) - 1, job_.proposal + 2);
  }

  void take(Id cluster) override {
    const Id size = job_.proposal[0];
    if (size < 2) return;
    const Graph& graph = job_.graph;
    const Id* const members = job_.proposal + 1;
    job_.seeds[cluster] = members[0];
    clusters_ = cluster + 1;
    for (Id i = 0; i < size; ++i) job_.labels[members[i]] = cluster;
    for (Id i = 0; i < size; ++i) {
      const Count end = graph.starts[members[i] + 1];
      for (Count link = graph.starts[members[i]]; link < end; ++link) {
        const Id seed = graph.neighbours[link];
        if (noted_in_[seed] == cluster) continue;
        noted_in_[seed] = cluster;
        if (is_free(seed) && job_.share.has(seed)) suspects_.push_back(seed);
      }
    }
  }

  void finish() override {
    Id cluster = clusters_;
    for (Id point = 0; static_cast<Count>(point) < job_.graph.n; ++point) {
      if (!is_free(point)) continue;
      job_.labels[point] = cluster;
      job_.seeds[cluster++] = point;
    }
    std::fill(job_.seeds + cluster, job_.seeds + job_.graph.n, -1);
  }

 private:
  bool is_free(Id point) const { return job_.labels[point] == unclustered; }
  Id* members_of(Id seed) const { return members_.span().data() + job_.graph.starts[seed]; }

  bool is_intact(Id seed) const {
    const Id* const members = members_of(seed);
    return sizes_[seed] > 0 &&
           std::all_of(members, members + sizes_[seed] - 1, [&](Id one) { return is_free(one); });
  }

  Job job_;
  Buffer<Id> members_;  ///< of each seed's candidate, where its neighbours are in the graph
  std::vector<Id> sizes_;
  std::vector<Id> free_;      ///< seeds of the share
  std::vector<Id> suspects_;  ///< seeds that have lost a neighbour
  std::vector<Id> noted_in_;  ///< the last round in which each point lost one
  std::vector<Grower> growers_;
  Id clusters_ = 0;
};

std::unique_ptr<Engine> make_engine(const Job& job, Stream& stream) {
  return std::make_unique<CpuEngine>(job, stream.device());
}

const Provide<MakeEngine> engine{make_engine};

}  // namespace
}  // namespace shakedown::qtc
#endif
