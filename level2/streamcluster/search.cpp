// The LSEARCH algorithm of O'Callaghan, Mishra, Meyerson, Guha and Motwani. Each centre has a
// price, and local search lowers the sum of costs and prices; the price is bisected until the
// number of centres is in range. Only a few dozen points may become centres, so their costs are
// measured once, and a candidate's sums are kept for as long as no centre opens.
#include "level2/streamcluster/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shakedown::streamcluster {
namespace {

constexpr Count origin_row = 0;
constexpr Count newcomer_row = 1;
constexpr Count first_candidate_row = 2;

/// The least gain, as a part of the total, that earns another round.
constexpr double rough_gain = 0.1;
constexpr double fine_gain = 0.001;
/// Where costs are as small as the rounding of their sums, gains need not end.
constexpr Count most_rounds = 100;

/// 3 k ln k, as in Rodinia, but not so few where k is small.
Count effort(Count k) {
  const auto real = static_cast<double>(k);
  return static_cast<Count>(3 * real * std::max(std::log(real), 1.0));
}

Count most_seeded(const Problem& problem) { return 4 * problem.most; }

/// The weighted means of clusters.
struct Summary {
  std::vector<float> points;
  std::vector<Weight> weights;
};

class Search {
 public:
  /// `weights` is the host's copy of the batch's.
  Search(const Problem& problem, Engine& engine, const Batch& batch,
         std::span<const Weight> weights, Count number)
      : problem_(problem),
        engine_(engine),
        size_(batch.size),
        weights_(weights),
        random_(problem.random.bits(number), "search") {
    engine.take(batch);
    const auto origin = static_cast<Label>(draw() % size_);
    engine.measure({&origin, 1}, origin_row);
  }

  /// Appends the clusters that have points to `summary`, and gives each label's place there.
  std::vector<Label> run(Summary& summary) {
    if (size_ <= problem_.most) {
      seed();  // at no price, every distinct point opens
    } else {
      seed_enough();
      if (cost_ > 0 || k_ > problem_.most) settle();
    }
    const Count dimensions = problem_.dimensions;
    std::vector<Fixed> sums((dimensions + 1) * k_);
    engine_.sum_members(k_, sums);
    std::vector<Label> places(k_);
    for (Count center = 0; center < k_; ++center) {
      const Fixed weight = sums[dimensions * k_ + center];
      if (weight == 0) continue;
      places[center] = static_cast<Label>(summary.weights.size());
      summary.weights.push_back(static_cast<Weight>(weight));
      for (Count f = 0; f < dimensions; ++f) {
        summary.points.push_back(
            points::mean_of(sums[f * k_ + center], weight, problem_.scales[f]));
      }
    }
    return places;
  }

 private:
  std::uint64_t draw() { return random_.bits(draws_++); }

  /// Meyerson's online algorithm, which gives a first solution.
  void seed() {
    Lottery lottery{Random(draw(), ""), static_cast<float>(price_ / problem_.cost_scale)};
    Standing standing = engine_.offer(origin_row, 0, lottery);
    for (k_ = 1; standing.next_turn != Lottery::nobody && k_ < most_seeded(problem_); ++k_) {
      const Count point = standing.next_turn & Lottery::index_mask;
      if (point >= size_ || k_ == size_) throw WrongResult("a point that is not there opened");
      const auto newcomer = static_cast<Label>(point);
      lottery.last_turn = standing.next_turn;
      engine_.measure({&newcomer, 1}, newcomer_row);
      standing = engine_.offer(newcomer_row, static_cast<Label>(k_), lottery);
    }
    cost_ = static_cast<double>(standing.total_cost);
  }

  /// From the cost of one centre, the price is halved after every second failure.
  void seed_enough() {
    const Lottery closed{random_, 0, Lottery::nobody};
    too_high_ = static_cast<double>(engine_.offer(origin_row, 0, closed).total_cost);
    price_ = std::max(too_high_ / 2, 1.0);
    for (Count attempt = 1;; ++attempt) {
      seed();
      if (k_ >= problem_.fewest || cost_ == 0 || price_ == 1) return;
      if (attempt % 2 != 0) continue;
      too_high_ = price_;
      price_ = std::max(price_ / 2, 1.0);
    }
  }

  void settle() {
    constexpr double closest_prices = 0.999;
    constexpr double price_rise = 1.25;
    choose_candidates();
    for (double too_low = 0;;) {
      improve(rough_gain);
      if (is_nearly_in_range()) improve(fine_gain);
      if (k_ >= problem_.fewest && k_ <= problem_.most) return;
      (k_ > problem_.most ? too_low : too_high_) = price_;
      if (too_low >= closest_prices * too_high_ || too_high_ <= 1) break;
      price_ = std::max((too_low + too_high_) / 2, 1.0);
    }
    // No price in the bracket will do. A high enough one closes all centres but one.
    while (k_ > problem_.most) {
      price_ *= price_rise;
      improve(fine_gain);
    }
  }

  bool is_nearly_in_range() const {
    const auto slack = [](Count bound) { return std::max<Count>(bound / 10, 2); };
    return k_ + slack(problem_.fewest) >= problem_.fewest &&
           k_ <= problem_.most + slack(problem_.most);
  }

  /// In proportion to their weights.
  void choose_candidates() {
    std::vector<Label> candidates(std::min(size_, effort(problem_.fewest)));
    std::iota(candidates.begin(), candidates.end(), 0);
    order_ = candidates;
    if (candidates.size() < size_) {
      std::vector<Weight> ends(weights_.size());
      std::partial_sum(weights_.begin(), weights_.end(), ends.begin());
      for (Label& point : candidates) {
        point = static_cast<Label>(draw() % (ends.empty() ? size_ : problem_.n));
        if (ends.empty()) continue;
        const auto end = std::upper_bound(ends.begin(), ends.end() - 1, static_cast<Weight>(point));
        point = static_cast<Label>(end - ends.begin());
      }
    }
    engine_.measure(candidates, first_candidate_row);
    sums_.resize(candidates.size());
  }

  void improve(double least_gain) {
    for (Count round = 0; round < most_rounds; ++round) {
      for (Count i = order_.size(); i > 1; --i) std::swap(order_[i - 1], order_[draw() % i]);
      double gain = 0;
      for (Count i = 0; i < effort(problem_.most); ++i) gain += try_candidate(i % order_.size());
      if (gain <= least_gain * (cost_ + price_ * static_cast<double>(k_))) return;
    }
  }

  /// The sums of this candidate, and of those after it that the engine takes in the same step.
  void weigh_from(Count turn) {
    std::vector<Label> rows;
    for (Count i = 0; i < order_.size() && rows.size() < engine_.rows_at_once(); ++i) {
      const Label candidate = order_[(turn + i) % order_.size()];
      if (sums_[candidate].empty()) rows.push_back(candidate + Label{first_candidate_row});
    }
    std::vector<Fixed> sums(rows.size() * (k_ + 1));
    engine_.weigh(rows, k_, sums);
    for (Count i = 0; i < rows.size(); ++i) {
      const Fixed* const first = &sums[i * (k_ + 1)];
      sums_[rows[i] - first_candidate_row].assign(first, first + k_ + 1);
    }
  }

  /// Opens it, and closes each centre whose price is more than moving its points there would cost,
  /// if that gains anything. Gives the gain.
  double try_candidate(Count turn) {
    const Count candidate = order_[turn];
    if (sums_[candidate].empty()) weigh_from(turn);
    const std::vector<Fixed>& sums = sums_[candidate];
    const auto closes = [&](Count center) { return static_cast<double>(sums[center]) < price_; };
    auto added_cost = static_cast<double>(sums[k_]);
    Count kept = 0;
    for (Count center = 0; center < k_; ++center) {
      added_cost += closes(center) ? static_cast<double>(sums[center]) : 0;
      kept += closes(center) ? 0 : 1;
    }
    const double gain = price_ * (static_cast<double>(k_ - kept) - 1) - added_cost;
    if (gain <= 0) return 0;
    if (kept >= problem_.plan().most_open) throw WrongResult("more centres opened than there are");

    std::vector<Label> names(k_);
    for (Count center = 0, next = 0; center < k_; ++center) {
      names[center] = static_cast<Label>(closes(center) ? kept : next++);
    }
    engine_.open(first_candidate_row + candidate, static_cast<Label>(kept), names);
    k_ = kept + 1;
    cost_ = std::max(cost_ + added_cost, 0.0);
    for (std::vector<Fixed>& stale : sums_) stale.clear();
    return gain;
  }

  const Problem& problem_;
  Engine& engine_;
  Count size_;
  std::span<const Weight> weights_;
  Random random_;
  Count draws_ = 0;
  Count k_ = 0;
  double cost_ = 0;  ///< in fixed point, like the prices
  double price_ = 0;
  double too_high_ = 0;
  std::vector<Label> order_;              ///< of the candidates
  std::vector<std::vector<Fixed>> sums_;  ///< for each candidate; empty if not known
};

template <typename T>
void send(Engine& engine, T* to, const std::vector<T>& from) {
  engine.copy(to, from.data(), from.size() * sizeof(T));
}

/// Renames each of `labels` by `names`.
std::vector<Label> renamed(std::vector<Label> labels, const std::vector<Label>& names) {
  for (Label& label : labels) {
    if (static_cast<Count>(label) >= names.size()) throw WrongResult("a label has no centre");
    label = names[label];
  }
  return labels;
}

}  // namespace

Count Problem::summary_size() const { return std::min(n, ceil_div(n, chunk) * most); }

Plan Problem::plan() const {
  const Count capacity = std::max(std::min(n, chunk), summary_size());
  const Count candidates = std::min(capacity, effort(fewest));
  return {.capacity = capacity,
          .dimensions = dimensions,
          .rows = first_candidate_row + candidates,
          .most_open = most_seeded(*this) + candidates,
          .most_centers = most,
          .cost_scale = cost_scale};
}

Count cluster_stream(const Problem& problem, const Places& places, Engine& engine) {
  const auto chunk_at = [&](Count first) {
    return Batch{places.points + first * problem.dimensions, nullptr, places.labels + first,
                 std::min(problem.chunk, problem.n - first)};
  };
  Summary of_chunks;
  std::vector<std::vector<Label>> summarised_as;
  for (Count first = 0; first < problem.n; first += problem.chunk) {
    summarised_as.push_back(Search(problem, engine, chunk_at(first), {}, first).run(of_chunks));
  }
  const Batch means{places.summary_points, places.summary_weights, places.summary_labels,
                    of_chunks.weights.size()};
  if (means.size == 0) throw WrongResult("no cluster has any points");
  send(engine, places.summary_points, of_chunks.points);
  send(engine, places.summary_weights, of_chunks.weights);

  Summary whole;
  const auto names = Search(problem, engine, means, of_chunks.weights, problem.n).run(whole);
  std::vector<Label> labels(means.size);
  engine.copy(labels.data(), means.labels, means.size * sizeof(Label));
  labels = renamed(labels, names);
  for (Count i = 0; i < summarised_as.size(); ++i) {
    const Batch chunk = chunk_at(i * problem.chunk);
    engine.rename(chunk.labels, chunk.size, renamed(summarised_as[i], labels));
  }
  const Count centers = whole.weights.size();
  whole.points.resize(problem.most * problem.dimensions);
  whole.weights.resize(problem.most);
  send(engine, places.centers, whole.points);
  send(engine, places.weights, whole.weights);
  return centers;
}

}  // namespace shakedown::streamcluster
