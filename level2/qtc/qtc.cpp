#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "core/benchmark/time_split.hpp"
#include "core/cpu/with_fma.hpp"
#include "level2/qtc/clustering.hpp"

namespace shakedown::qtc {
namespace {

/// A neighbour of the seed that may yet join it.
struct Hopeful {
  Id id;
  float farthest;
};

[[gnu::always_inline]] inline float distance(const Graph& graph, Id from, Id to) {
  if (graph.plane != nullptr) {
    const float dx = graph.plane[2 * to] - graph.plane[2 * from];
    const float dy = graph.plane[2 * to + 1] - graph.plane[2 * from + 1];
    return std::fma(dx, dx, dy * dy);
  }
  const Id* const end = graph.neighbours + graph.starts[from + 1];
  const Id* const found = std::lower_bound(graph.neighbours + graph.starts[from], end, to);
  return found != end && *found == to ? graph.distances[found - graph.neighbours] : HUGE_VALF;
}

/// The candidate of the seed in `members`, from these hopefuls. Gives the updates that it took.
SHAKEDOWN_WITH_FMA Count grow_plainly(const Graph graph, std::span<Hopeful> hopefuls,
                                      std::vector<Id>& members) {
  Count updates = 0;
  while (!hopefuls.empty()) {
    updates += hopefuls.size();
    const Id newest = members.back();
    Count kept = 0;
    Count best = 0;
    float least = HUGE_VALF;
    for (Hopeful one : hopefuls) {
      one.farthest = std::max(one.farthest, distance(graph, newest, one.id));
      if (one.farthest < least) {
        least = one.farthest;
        best = kept;
      }
      hopefuls[kept] = one;
      kept += one.farthest <= graph.limit ? 1 : 0;
    }
    if (kept == 0) break;
    members.push_back(hopefuls[best].id);
    std::copy(hopefuls.data() + best + 1, hopefuls.data() + kept, hopefuls.data() + best);
    hopefuls = hopefuls.first(kept - 1);
  }
  return updates;
}

/// The winner of each round, by the outputs.
class Rounds {
 public:
  /// Larger is better: the size, and then minus the seed.
  using Merit = std::pair<Id, Id>;

  Rounds(std::span<const Id> labels, std::span<const Id> seeds) {
    std::vector<Merit> winners;
    for (Count point = 0; point < labels.size(); ++point) {
      const auto label = static_cast<Count>(labels[point]);
      if (label >= labels.size()) {
        throw WrongResult(
            fmt::format("labels[{}] is {}, which is no cluster", point, labels[point]));
      }
      winners.resize(std::max(winners.size(), label + 1));
      ++winners[label].first;
    }
    for (Count round = 0; round < seeds.size(); ++round) {
      const auto seed = static_cast<Count>(seeds[round]);
      const bool is_member = seed < labels.size() && static_cast<Count>(labels[seed]) == round;
      if (round < winners.size() ? !is_member : seeds[round] != -1) {
        throw WrongResult(
            fmt::format("seeds[{}] is {}, which is not of that cluster", round, seeds[round]));
      }
      if (is_member) winners[round].second = -seeds[round];
    }
    weakest_.push_back(winners);
    for (Count half = 1; 2 * half <= winners.size(); half *= 2) {
      for (Count i = 0; i + half < winners.size(); ++i) {
        winners[i] = std::min(winners[i], winners[i + half]);
      }
      weakest_.push_back(winners);
    }
  }

  Count size() const { return weakest_.front().size(); }

  /// Of the rounds from `first` to `last`, both included.
  Merit weakest(Count first, Count last) const {
    const Count level = std::bit_width(last - first + 1) - 1;
    return std::min(weakest_[level][first], weakest_[level][last + 1 - (Count{1} << level)]);
  }

 private:
  std::vector<std::vector<Merit>> weakest_;  ///< of the next 1, 2, 4, ... rounds
};

/// Follows one seed through the rounds. A candidate stands until its first member is taken.
Count verify_seed(const Graph& graph, std::span<const Id> labels, const Rounds& rounds, Id seed) {
  Count updates = 0;
  std::vector<Hopeful> hopefuls;
  for (Id first = 0; first <= labels[seed];) {
    hopefuls.clear();
    for (Count i = graph.starts[seed]; i < graph.starts[seed + 1]; ++i) {
      if (labels[graph.neighbours[i]] >= first) hopefuls.push_back({graph.neighbours[i], 0});
    }
    std::vector<Id> members{seed};
    updates += grow_plainly(graph, hopefuls, members);
    Id last = labels[seed];
    for (const Id member : members) last = std::min(last, labels[member]);
    const Rounds::Merit merit{static_cast<Id>(members.size()), -seed};
    if (merit > rounds.weakest(first, last)) {
      throw WrongResult(
          fmt::format("seed {} had {} points, and lost a round from {} to {} unfairly", seed,
                      members.size(), first, last));
    }
    const Rounds::Merit winner = rounds.weakest(last, last);
    const auto is_taken = [&](Id member) { return labels[member] == last; };
    if (winner.second == -seed && (winner != merit || !std::ranges::all_of(members, is_taken))) {
      throw WrongResult(fmt::format("cluster {} is not the {} points that its seed {} gathers",
                                    last, members.size(), seed));
    }
    first = last + 1;
  }
  return updates;
}

/// Rounds are queued in growing batches, and those after the last do nothing.
void cluster_all(const Clustering& clustering, DeviceSpan<Id> size, Stream& stream) {
  constexpr Count largest_batch = 32;
  Engine& engine = clustering.engine();
  engine.start();
  for (Count round = 0, batch = 2; round < clustering.size();) {
    for (Count i = 0; i < batch; ++i) {
      engine.propose();
      engine.take(static_cast<Id>(round++));
    }
    copy(clustering.proposal().subspan(0, 1), size, stream);
    stream.wait();
    if (size[0] < 2) break;
    batch = std::min(round, largest_batch);
  }
  engine.finish();
}

void run_qtc(Case& test) {
  const Clustering clustering(test, Share{});
  const Buffer<Id> size(test.device(), 1, Memory::pinned);

  const Timing time =
      test.time([&](Stream& stream) { cluster_all(clustering, size.span(), stream); });

  const Clustering::Verified verified = clustering.verify();
  clustering.report(verified.updates, verified.clusters, time);
}

const Registration registration{{
    .name = "level2.qtc",
    .summary = "SHOC's quality-threshold clustering (graph traversal)",
    .parameters = parameters(),
    .metrics = with_time_split(metrics()),
    .input = input(),
    .counts_transfers = true,
    .check = check_input,
    .run = run_qtc,
}};

}  // namespace

Clustering::Clustering(Case& test, Share share)
    : test_(test),
      share_(share),
      input_(neighbours_for(test)),
      labels_(test.output<Id>("labels", size())),
      seeds_(test.output<Id>("seeds", size())),
      proposal_(test.device(), input_.graph().most_neighbours + 2) {
  Graph graph = input_.graph();
  if (input_.points.dimensions == 0) {
    test.add_caveat(input_.points.caveat);
  } else {
    const float* const placed = points::place(test, input_.points).data();
    if (input_.is_in_plane()) graph.plane = placed;
  }
  graph.starts = test.upload("starts", input_.starts).data();
  graph.neighbours = test.upload("neighbours", input_.ids).data();
  if (!input_.is_in_plane()) graph.distances = test.upload("distances", input_.distances).data();
  engine_ = test.kernel<MakeEngine>()(
      {graph, share, labels_.data(), seeds_.data(), proposal().data()}, test.stream());
}

Clustering::Verified Clustering::verify() const {
  Verified verified;
  test_.verify(labels_, [&](auto found) { verified.labels.assign(found.begin(), found.end()); });
  test_.verify(seeds_, [&](auto found) { verified.seeds.assign(found.begin(), found.end()); });
  const Rounds rounds(verified.labels, verified.seeds);
  const Graph graph = input_.graph();
  std::atomic<Count> next = share_.first;
  std::atomic<Count> updates = 0;
  cpu::parallel_for(cpu::thread_count(), [&](cpu::Range /*thread*/) {
    for (Count seed = 0; (seed = next.fetch_add(share_.step)) < size();) {
      updates += verify_seed(graph, verified.labels, rounds, static_cast<Id>(seed));
    }
  });
  verified.clusters = rounds.size();
  verified.updates = updates;
  return verified;
}

void Clustering::report(Count updates, Count clusters, const Timing& time) const {
  test_.report_rate("rate", static_cast<double>(updates) / 1e9, time);
  test_.report("clusters", {static_cast<double>(clusters)});
}

std::vector<Parameter> parameters() {
  constexpr Count on_a_gpu = 32768;
  constexpr Count on_a_cpu = 16384;
  const auto automatic = [](const Model& model, const Params&) {
    return model.gpu ? on_a_gpu : on_a_cpu;
  };
  return points::with_file_parameters(
      {count("n", "Points",
             {.tiny = 16,
              .small = 4096,
              .medium = on_a_cpu,
              .large = on_a_gpu,
              .automatic = automatic,
              .most = most_points}),
       real("threshold", "The largest distance within a cluster", 1, 1e-15, 1e15)});
}

std::vector<Metric> metrics() {
  return {
      rate_metric("Gupdate/s",
                  "updates of a point's largest distance to a candidate that it may join / time"),
      {"clusters", "1", Better::none, "the clusters that were found, single points included"}};
}

Input input() { return points::points_input("Points, or SHOC's lines of 'i j distance'", {"n"}); }

}  // namespace shakedown::qtc
