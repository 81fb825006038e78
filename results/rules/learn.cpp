#include "results/rules/learn.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "core/base/text.hpp"
#include "core/benchmark/statistics.hpp"
#include "results/rules/target.hpp"
#include "results/rules/trials.hpp"
#include "results/verdict/robust.hpp"

namespace shakedown {
namespace {

using Trials = std::vector<const Observation*>;
using TrialSpan = std::span<const Observation* const>;

/// So that 10,000 healthy devices pass 200 rules.
constexpr double tolerance_in_sigmas = 6;
/// Fewer values say little of their spread, and cannot outvote a bad one.
constexpr Count enough_for_a_spread = 8;
constexpr double widest_for_few = 0.25;
/// A device at half speed misses every rule.
constexpr double widest = 0.45;

struct Level {
  double centre;
  double tolerance;  ///< a share of the centre
};

double shortfall(Better better, double value, double centre) {
  return centre == 0 ? 0 : worse_by(better, value, centre) / std::abs(centre);
}

Level level_of(TrialSpan trials, Better better, double least) {
  std::vector<double> values;
  std::vector<double> errors;
  for (const Observation* one : trials) {
    values.push_back(one->value);
    errors.push_back(one->error);
  }
  const bool are_few = values.size() < enough_for_a_spread;
  const double middle = better_median(values, better);
  if (middle == 0) return {0, least};
  const double by_errors = tolerance_in_sigmas * median(std::move(errors)) / std::abs(middle);
  if (are_few) {
    std::erase_if(values, [&](double value) {
      return std::abs(shortfall(better, value, middle)) > widest_for_few / 2;
    });
  }
  const double sigma = robust_spread(values, better).sigma;
  const double by_spread = tolerance_in_sigmas * sigma / std::abs(middle);
  const double noise = std::max(by_errors, std::min(by_spread, are_few ? widest_for_few : widest));
  const double floor = are_few ? std::max(least, std::min(2 * least, widest_for_few)) : least;
  return {better_median(std::move(values), better), std::max(floor, std::min(noise, widest))};
}

/// Links fall into tiers, by the switches or sockets that they cross. The slowest tier that is not
/// a fault sets the rule.
class LinkTiers {
 public:
  LinkTiers(Trials links, Better better, double least)
      : links_(std::move(links)), better_(better), least_(least) {
    std::ranges::sort(links_, [&](const Observation* one, const Observation* other) {
      return worse_by(better_, one->value, other->value) < 0;
    });
    drop_slow_ends();
  }

  /// Also whether there are faster ones.
  std::pair<Level, bool> slowest() const {
    const std::vector<TrialSpan> all = tiers();
    const auto tier = std::find_if(all.rbegin(), all.rend(), [&](TrialSpan one) {
      return reaches_the_middle(one) || is_of_the_fabric(one);
    });
    Level level = level_of(*tier, better_, least_);
    // Tiers that lie close together are taken as one, whose spread is no guide to its end.
    level.tolerance = std::max(level.tolerance,
                               shortfall(better_, tier->back()->value, level.centre) + least_ / 2);
    return {level, tier->data() != links_.data()};
  }

 private:
  /// From the fastest. A step of the least tolerance between neighbours parts two.
  std::vector<TrialSpan> tiers() const {
    std::vector<TrialSpan> all;
    Count start = 0;
    for (Count end = 1; end <= links_.size(); ++end) {
      if (end < links_.size() &&
          meets(better_, links_[end]->value, worsened(links_[end - 1]->value, least_))) {
        continue;
      }
      all.push_back(TrialSpan(links_).subspan(start, end - start));
      start = end;
    }
    return all;
  }

  double worsened(double value, double share) const {
    return value + (better_ == Better::higher ? -share : share) * std::abs(value);
  }

  bool reaches_the_middle(TrialSpan tier) const {
    return tier.data() <= &links_[(links_.size() - 1) / 2];
  }

  /// For each end, sending and receiving, its best link and how many others it has.
  struct End {
    double best;
    std::set<Spot> peers;
  };
  using Ends = std::map<std::pair<Spot, bool>, End>;

  static Ends ends_of(TrialSpan links) {
    Ends ends;
    for (const Observation* link : links) {
      for (const bool sends : {true, false}) {
        End& end = ends.try_emplace({sends ? link->at : link->peer, sends}, End{link->value})
                       .first->second;
        if (end.peers.size() < 2) end.peers.insert(sends ? link->peer : link->at);
      }
    }
    return ends;
  }

  /// A bad NIC slows all its links; a node behind a switch has fast ones to its neighbours.
  void drop_slow_ends() {
    const std::vector<TrialSpan> all = tiers();
    const auto middle = std::find_if(all.rbegin(), all.rend(),
                                     [&](TrialSpan one) { return reaches_the_middle(one); });
    const Level usual = level_of(*middle, better_, least_);
    const Ends ends = ends_of(links_);
    const auto is_slow = [&](Spot at, bool sends) {
      const End& end = ends.at({at, sends});
      return end.peers.size() > 1 && shortfall(better_, end.best, usual.centre) > usual.tolerance;
    };
    std::erase_if(links_, [&](const Observation* link) {
      return is_slow(link->at, true) || is_slow(link->peer, false);
    });
  }

  /// A bad cable slows one link. A switch slows many, and several at each of their ends.
  bool is_of_the_fabric(TrialSpan tier) const {
    constexpr Count fewest_links = 4;
    if (tier.size() < fewest_links) return false;
    if (4 * tier.size() >= links_.size()) return true;
    const Ends ends = ends_of(tier);
    const auto shares_both_ends = [&](const Observation* link) {
      return ends.at({link->at, true}).peers.size() > 1 &&
             ends.at({link->peer, false}).peers.size() > 1;
    };
    return 2 * std::ranges::count_if(tier, shares_both_ends) >= std::ssize(tier);
  }

  Trials links_;  // from the fastest
  Better better_;
  double least_;
};

Lesson lesson_of(const Category& kind, const Trials& trials, double least) {
  Lesson lesson{&kind};
  Level level{};
  if (trials.front()->peer.host >= 0) {
    std::tie(level, lesson.is_of_slowest_links) = LinkTiers(trials, kind.better, least).slowest();
  } else {
    level = level_of(trials, kind.better, least);
  }
  constexpr double rounding = 1e-9;
  constexpr double most_percent = 1e6;
  lesson.expected = parse_real(fmt::format("{:.4g}", level.centre)).value_or(level.centre);
  lesson.tolerance_percent =
      static_cast<int>(std::min(most_percent, std::ceil(100 * level.tolerance - rounding)));
  const double slack = std::abs(lesson.expected) * lesson.tolerance_percent / 100;
  const double limit = lesson.expected + (kind.better == Better::higher ? -slack : slack);
  for (const Observation* one : trials) {
    if (!meets(kind.better, one->value, limit)) lesson.outliers.push_back(one);
  }
  lesson.measurements = trials.size() - lesson.outliers.size();
  return lesson;
}

/// A link that failed says nothing of either end alone, so only that link is left out.
class Failures {
 public:
  explicit Failures(const Fleet& fleet) {
    for (const Incidents& incidents : fleet.incidents) {
      if (!is_failure(incidents.status)) continue;
      for (const Incident& one : incidents.all) {
        if (one.peer.host >= 0) {
          links_.emplace(one.at, one.peer);
        } else if (one.at.host >= 0) {
          spots_.insert(one.at);
        }
      }
    }
    for (const RunRecord& run : fleet.runs) {
      for (const InventoryRow& fact : run.inventory) {
        if (fact.component == note::component && fact.name == note::lost && !fact.host.empty())
          spots_.insert({fleet.host_named(fact.host)});
      }
    }
  }

  const std::set<Spot>& spots() const { return spots_; }
  bool touch(const Observation& one) const {
    return has(one.at) || has(one.peer) || links_.contains({one.at, one.peer});
  }

 private:
  bool has(Spot at) const {
    const auto first = spots_.lower_bound({at.host});
    if (first == spots_.end() || first->host != at.host) return false;
    return at.device < 0 || first->device < 0 || spots_.contains(at);
  }

  std::set<Spot> spots_;
  std::set<std::pair<Spot, Spot>> links_;
};

/// TOML holds only UTF-8, and a rule with a mended name would name nothing.
bool can_be_named(const Category& kind) {
  const std::string names = kind.backend + kind.benchmark + kind.params + kind.metric + kind.unit;
  return valid_utf8(names) == names && !trim(kind.benchmark).empty() && !trim(kind.metric).empty();
}

}  // namespace

Lessons learn_baseline(const Fleet& fleet, double least_tolerance) {
  const Failures failures(fleet);
  Lessons lessons{{}, {failures.spots().begin(), failures.spots().end()}};
  const std::vector<bool> speeds = speeds_of(fleet);
  for (Count index = 0; index < speeds.size(); ++index) {
    const Category& kind = fleet.populations[index].kind;
    if (!speeds[index] || kind.backend == "emu" || !can_be_named(kind)) continue;
    std::map<Count, Trials> by_job_ranks;
    for (const Observation* one : trials_of(fleet.populations[index])) {
      if (!failures.touch(*one)) by_job_ranks[job_ranks_of(fleet, kind, one->run)].push_back(one);
    }
    for (const auto& [ranks, trials] : by_job_ranks)
      lessons.all.emplace_back(lesson_of(kind, trials, least_tolerance)).job_ranks = ranks;
  }
  std::ranges::stable_sort(lessons.all, {}, [](const Lesson& one) {
    return std::tie(one.kind->backend, one.kind->model);
  });
  return lessons;
}

}  // namespace shakedown
