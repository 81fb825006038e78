#include "results/compare/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/benchmark/statistics.hpp"
#include "results/compare/shifts.hpp"
#include "results/rules/trials.hpp"
#include "results/text_table.hpp"
#include "results/verdict/robust.hpp"

namespace shakedown {
namespace {

/// The chance that noise alone gives a regression of the fleet, and again of some place.
constexpr double false_alarms = 0.005;
/// Stands for 0, which has no logarithm.
constexpr double nearly_nothing = 1e-100;
/// Of a file that holds a long history.
constexpr Count most_nights_in_a_file = 64;

using Place = std::pair<Spot, Spot>;
using CaseKey = std::array<std::string, 3>;

CaseKey case_of(const Category& kind) { return {kind.backend, kind.benchmark, kind.params}; }

/// One file, with its hosts numbered as in the new fleet. Those that it lacks come after.
struct Side {
  const Fleet* fleet;
  std::vector<int> hosts;
  /// A collective of another size is another metric.
  std::map<std::pair<Category, Count>, std::vector<const Observation*>> speeds;

  Spot spot(Spot own) const { return own.host < 0 ? own : Spot{hosts[own.host], own.device}; }
  Place place(const auto& row) const { return {spot(row.at), spot(row.peer)}; }
};

Side side_of(const Fleet& fleet, std::map<std::string, int>& numbers) {
  Side side{&fleet};
  for (const std::string& host : fleet.hosts)
    side.hosts.push_back(numbers.try_emplace(host, numbers.size()).first->second);
  const std::vector<bool> speeds = speeds_of(fleet);
  for (Count index = 0; index < speeds.size(); ++index) {
    if (!speeds[index]) continue;
    const Category& kind = fleet.populations[index].kind;
    std::map<Count, std::vector<const Observation*>> by_ranks;
    for (const Observation* one : trials_of(fleet.populations[index])) {
      if (one->value >= 0) by_ranks[job_ranks_of(fleet, kind, one->run)].push_back(one);
    }
    for (auto& [ranks, trials] : by_ranks) side.speeds[{kind, ranks}] = std::move(trials);
  }
  return side;
}

/// Tells a copy of a file, whose lack of noise would mislead.
std::pair<std::vector<std::string>, double> fingerprint(const Fleet& fleet) {
  std::pair<std::vector<std::string>, double> print;
  for (const RunRecord& run : fleet.runs) print.first.push_back(run.info.id + run.info.time);
  for (const Population& population : fleet.populations) {
    for (const Observation& one : population.observations) print.second += one.value;
  }
  print.first.push_back(std::to_string(fleet.incidents.size()));
  return print;
}

/// From the earliest, each once, and without the new one unless there is no other.
std::vector<const Fleet*> distinct(const std::vector<Fleet>& old, const Fleet& now) {
  std::set seen{fingerprint(now)};
  std::vector<const Fleet*> fleets;
  for (const Fleet& fleet : old) {
    if (seen.insert(fingerprint(fleet)).second) fleets.push_back(&fleet);
  }
  if (fleets.empty()) fleets.push_back(&old.front());
  std::ranges::stable_sort(fleets, {}, [](const Fleet* fleet) {
    return fleet->runs.empty() ? std::string() : fleet->runs.back().info.time;
  });
  return fleets;
}

class Comparer {
 public:
  using Key = std::pair<Category, Count>;

  Comparer(const std::vector<const Fleet*>& old, const Fleet& now, double least_effect)
      : least_effect_(least_effect), now_(side_of(now, numbers_)) {
    for (const Fleet* fleet : old) old_.push_back(side_of(*fleet, numbers_));
    result_.old_files = old.size();
    result_.differences = differences_between(old, now);
  }

  Comparison run() && {
    compare_failures();
    compare_speeds();
    find_gone();
    const auto size = [](const Change& one) {
      return one.status == Status::ok ? std::abs(std::log(one.new_value / one.old_value))
                                      : std::numeric_limits<double>::max();
    };
    std::ranges::stable_sort(result_.regressions, std::greater(), size);
    std::ranges::stable_sort(result_.improvements, std::greater(), size);
    for (std::vector<Change>* changes : {&result_.regressions, &result_.improvements}) {
      for (Change& change : *changes) {
        for (double* value : {&change.old_value, &change.new_value}) {
          if (*value < 2 * nearly_nothing) *value = 0;
        }
      }
    }
    return std::move(result_);
  }

 private:
  /// A file that has several measurements of one place, as `merge` makes, is several nights.
  std::vector<History> histories_of(const Key& key) const {
    const auto logarithm = [](double value) { return std::log(std::max(value, nearly_nothing)); };
    const auto relative_error = [](const Observation& one) {
      return one.value > 0 ? one.error / one.value : 0;
    };
    std::map<Place, History> places;
    Count nights = 0;
    for (const Side& side : old_) {
      const auto found = side.speeds.find(key);
      if (found == side.speeds.end()) continue;
      const Count first = nights;
      Count night = 0;
      const Observation* later = nullptr;
      for (auto one = found->second.rbegin(); one != found->second.rend(); later = *one++) {
        const bool is_same = later != nullptr && side.place(*later) == side.place(**one);
        night = is_same ? night + 1 : first;
        if (night >= first + most_nights_in_a_file) continue;
        History& history = places[side.place(**one)];
        history.old.resize(night + 1, no_value);
        history.old[night] = logarithm((*one)->value);
        history.error = relative_error(**one);
        nights = std::max(nights, night + 1);
      }
    }
    if (nights == 0) return {};
    for (const Observation* one : now_.speeds.at(key)) {
      History& history = places[now_.place(*one)];
      history.now = logarithm(one->value);
      // The new samples' noise is capped, or a device could hide behind having become erratic.
      const double error = relative_error(*one);
      history.error =
          history.error == 0 ? error : std::clamp(error, history.error, 2 * history.error);
    }
    std::vector<History> all;
    all.reserve(places.size());
    for (auto& [place, history] : places) {
      std::tie(history.at, history.peer) = place;
      history.old.resize(nights, no_value);
      all.push_back(std::move(history));
    }
    return all;
  }

  Sensitivity sensitivity() {
    std::vector<double> variances;
    double places = 0;
    for (const auto& [key, trials] : now_.speeds) {
      const auto has_it = [&key](const Side& side) { return side.speeds.contains(key); };
      if (std::ranges::none_of(old_, has_it)) {
        result_.added.push_back({key.first, {}, size_of_job(key)});
        continue;
      }
      ++result_.metrics;
      places += static_cast<double>(trials.size());
      const double variance = night_variance(histories_of(key), least_effect_);
      if (!std::isnan(variance)) variances.push_back(variance);
    }
    const auto z_for = [](double tests) {
      return normal_quantile(false_alarms / std::max(tests, 1.0));
    };
    return {least_effect_, z_for(static_cast<double>(result_.metrics)), z_for(places),
            variances.empty() ? 0 : median(variances)};
  }

  static std::string size_of_job(const Key& key) {
    return key.second == 0 ? "" : "on " + counted(key.second, "rank");
  }

  /// A fleet of one node, device or link goes by that name.
  static void name_a_small_fleet(const Observation& first, const Observation& last, Shift& shift) {
    if (first.at.host == last.at.host) shift.at.host = first.at.host;
    if (first.at != last.at || first.peer != last.peer) return;
    shift.at = first.at;
    shift.peer = first.peer;
  }

  void compare_speeds() {
    const Sensitivity limits = sensitivity();
    for (const auto& [key, trials] : now_.speeds) {
      const std::vector<History> places = histories_of(key);
      if (places.empty()) continue;
      const Category& kind = key.first;
      for (Shift shift : shifts_of(places, limits)) {
        if (shift.at.host < 0) name_a_small_fleet(*trials.front(), *trials.back(), shift);
        const bool is_worse = worse_by(kind.better, shift.change, 0) > 0;
        (is_worse ? result_.regressions : result_.improvements)
            .push_back({.subject = subject_at(shift.at, shift.peer),
                        .at = shift.at,
                        .peer = shift.peer,
                        .kind = kind,
                        .old_value = std::exp(shift.before),
                        .new_value = std::exp(shift.before + shift.change),
                        .noise = std::expm1(shift.noise)});
      }
    }
  }

  /// The places that a side has lost are failures of no case.
  static std::vector<Change> failures_of(const Side& side) {
    std::vector<Change> all;
    const Fleet& fleet = *side.fleet;
    for (const Incidents& incidents : fleet.incidents) {
      if (!is_failure(incidents.status)) continue;
      for (const Incident& one : incidents.all) {
        const auto [at, peer] = side.place(one);
        all.push_back({subject_at(at, peer), at, peer, incidents.kind, incidents.status,
                       fleet.texts[one.message]});
      }
    }
    for (const RunRecord& run : fleet.runs) {
      for (const InventoryRow& fact : run.inventory) {
        if (fact.component != note::component || fact.name != note::lost) continue;
        const Spot at = side.spot({fleet.host_named(fact.host)});
        all.push_back({Subject::node, at, {}, {}, Status::error, fact.value});
      }
    }
    return all;
  }

  void compare_failures() {
    std::set<std::pair<CaseKey, Place>> before;
    for (const Change& one : failures_of(old_.back()))
      before.insert({case_of(one.kind), {one.at, one.peer}});
    for (Change& one : failures_of(now_)) {
      const std::pair key(case_of(one.kind), Place(one.at, one.peer));
      failed_cases_.insert(key.first);
      if (!failed_.emplace(key.first, one.at).second && one.peer.host < 0) continue;
      (before.contains(key) ? result_.still_failing : result_.regressions)
          .push_back(std::move(one));
    }
  }

  std::string why_skipped(const Category& kind) const {
    for (const Incidents& incidents : now_.fleet->incidents) {
      if (incidents.status == Status::skipped && incidents.kind.benchmark == kind.benchmark &&
          incidents.kind.params == kind.params) {
        return "skipped: " + now_.fleet->texts[incidents.all.front().message];
      }
    }
    return "";
  }

  /// Of the nodes that both runs had, the devices that no longer have this metric.
  std::vector<std::string> places_gone(const Key& key) const {
    const Side& latest = old_.back();
    const auto before = latest.speeds.find(key);
    if (before == latest.speeds.end()) return {};
    std::set<Spot> missing;
    for (const Observation* one : before->second) missing.insert(latest.spot(one->at));
    for (const Observation* one : now_.speeds.at(key)) missing.erase(one->at);
    std::vector<std::string> names;
    for (const Spot at : missing) {
      if (at.host < std::ssize(now_.hosts) && !failed_.contains({case_of(key.first), at}))
        names.push_back(format_place(now_.fleet->name_of_host(at.host), at.device));
    }
    return names;
  }

  void find_gone() {
    std::map<Key, Count> nights;
    for (const Side& side : old_) {
      for (const auto& [key, trials] : side.speeds) ++nights[key];
    }
    std::set<CaseKey> told;
    for (const auto& [key, count] : nights) {
      const Category& kind = key.first;
      if (now_.speeds.contains(key)) {
        if (std::vector<std::string> places = places_gone(key); !places.empty())
          result_.gone.push_back({kind, std::move(places), why_skipped(kind), true});
      } else if (!failed_cases_.contains(case_of(kind))) {
        // One that was dropped from the suite long ago must not spoil every night since.
        const bool is_usual = old_.back().speeds.contains(key) || 2 * count >= old_.size();
        const std::string why = why_skipped(kind);
        result_.gone.push_back({kind, {}, why.empty() ? size_of_job(key) : why, is_usual});
        told.insert(case_of(kind));
      }
    }
    for (const PlanRow& row : now_.fleet->unfinished) {
      const Category kind{row.backend, row.benchmark, row.params};
      if (told.insert(case_of(kind)).second)
        result_.gone.push_back({kind, {}, "the new run did not finish it", true});
    }
  }

  double least_effect_;
  std::map<std::string, int> numbers_;  // of the hosts
  Side now_;
  std::vector<Side> old_;
  std::set<CaseKey> failed_cases_;             // in the new run
  std::set<std::pair<CaseKey, Spot>> failed_;  // likewise
  Comparison result_;
};

}  // namespace

Ruling Comparison::ruling() const {
  if (!regressions.empty()) return Ruling::fail;
  const bool lacks_a_case = std::ranges::any_of(gone, &Absence::blocks_pass);
  return metrics == 0 || lacks_a_case ? Ruling::inconclusive : Ruling::pass;
}

Comparison compare(const std::vector<Fleet>& old, const Fleet& now, double least_effect) {
  return Comparer(distinct(old, now), now, least_effect).run();
}

}  // namespace shakedown
