#include "results/verdict/peer_group.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "results/verdict/robust.hpp"
#include "results/verdict/switches.hpp"

namespace shakedown {
namespace {

Count count_hosts(const std::vector<Standing>& standings) {
  Count hosts = 0;
  for (Count i = 0; i < standings.size(); ++i)
    hosts += i == 0 || standings[i].first->at.host != standings[i - 1].first->at.host ? 1 : 0;
  return hosts;
}

struct Position {
  std::vector<double> values;
  Count hosts = 0;
  int last_host = -1;
  double usual = 0;
  double near_best = 0;
  double scale = 1;
};

/// A position differs by design only if even its best nodes do.
std::vector<double> position_scales(const std::vector<Standing>& standings, const Category& kind,
                                    double least_effect) {
  // Nodes are wired in many ways, so two that agree show a design. Devices seldom differ.
  const Count enough_hosts = kind.link_kind == "intra-node" ? 2 : 4;
  constexpr Count best_part = 10;
  const auto position_of = [](const Standing& one) {
    return std::pair(one.first->at.device, one.first->peer.device);
  };
  std::map<std::pair<int, int>, Position> positions;
  for (const Standing& one : standings) {
    Position& position = positions[position_of(one)];
    position.values.push_back(one.first->value);
    if (std::exchange(position.last_host, one.first->at.host) != one.first->at.host)
      ++position.hosts;
  }
  std::vector<double> usual;
  std::vector<double> near_best;
  for (auto& [key, position] : positions) {
    std::vector<double>& values = position.values;
    const auto skipped = std::ssize(values) / static_cast<std::ptrdiff_t>(best_part);
    const auto good =
        kind.better == Better::higher ? values.end() - 1 - skipped : values.begin() + skipped;
    std::nth_element(values.begin(), good, values.end());
    near_best.push_back(position.near_best = *good);
    usual.push_back(position.usual = better_median(std::move(values), kind.better));
  }
  const double reference = better_median(usual, kind.better);
  const double best_reference = better_median(near_best, kind.better);
  for (auto& [key, position] : positions) {
    if (position.hosts < enough_hosts || !(reference > 0 && position.usual > 0)) continue;
    const double offset = position.usual / reference - 1;
    const double at_best = position.near_best / best_reference - 1;
    if (std::abs(offset) > least_effect && at_best / offset > 0.5) position.scale = 1 + offset;
  }
  std::vector<double> scales;
  scales.reserve(standings.size());
  for (const Standing& one : standings) scales.push_back(positions[position_of(one)].scale);
  return scales;
}

}  // namespace

PeerGroup::PeerGroup(const Population& population, const Rigour& rigour)
    : population_(population),
      rigour_(rigour),
      standings_(standings_of(population)),
      hosts_(count_hosts(standings_)),
      scales_(find_scales()),
      yardstick_(figures(Take::first), independent(), kind().better, rigour) {
  if (has_repeats()) learn_from_good_peers();
}

std::vector<double> PeerGroup::find_scales() {
  std::vector<double> scales = position_scales(standings_, kind(), rigour_.least_effect);
  if (kind().scope != Scope::link || knows_the_wiring()) return scales;
  std::vector<double> values(size());
  for (Count i = 0; i < size(); ++i) values[i] = standings_[i].first->value / scales[i];
  const std::vector<double> usual =
      usual_by_distance(LinkGraph(standings_), values, kind().better, rigour_.least_effect);
  has_switches_ = !usual.empty();
  const double reference = has_switches_ ? better_median(usual, kind().better) : 1;
  for (Count i = 0; i < usual.size(); ++i) scales[i] *= usual[i] > 0 ? usual[i] / reference : 1;
  return scales;
}

void PeerGroup::learn_from_good_peers() {
  const auto shortfall = [&](Count i) {
    return yardstick_.shortfall(standings_[i].first->value / scale(i));
  };
  std::set<int> suspects;  // whose other devices may well share the fault
  for (Count i = 0; i < size() && kind().scope != Scope::link; ++i) {
    const double at_best = yardstick_.shortfall(standings_[i].best->value / scale(i));
    if (std::max(shortfall(i), at_best) > yardstick_.bar()) suspects.insert(at(i).host);
  }
  std::vector<double> of_good_peers;
  std::vector<double> changes;
  for (Count i = 0; i < size(); ++i) {
    const Standing& one = standings_[i];
    if (!one.was_retested() || shortfall(i) >= yardstick_.bar() / 2 ||
        (hosts_ > 1 && suspects.contains(at(i).host)))
      continue;
    of_good_peers.push_back(one.last->value / scale(i));
    for (const Observation* again = one.first + 1; again <= one.last; ++again) {
      if (again->value > 0 && again[-1].value > 0)
        changes.push_back(std::abs(std::log(again->value / again[-1].value)));
    }
  }
  constexpr Count enough_changes = 4;
  if (changes.size() >= enough_changes) {
    // The median size of the difference of two normal values is 0.95 of their standard deviation.
    rigour_.repeat_noise = better_median(std::move(changes), Better::lower);
    yardstick_ = Yardstick(figures(Take::first), independent(), kind().better, rigour_);
  }
  if (of_good_peers.empty()) return;
  const double again = better_median(std::move(of_good_peers), kind().better);
  if (yardstick_.shortfall(again) > yardstick_.bar()) drift_ = yardstick_.shortfall(again);
}

const Observation& PeerGroup::reading(Count i, Take take) const {
  const Standing& one = standings_[i];
  return *(take == Take::first ? one.first : take == Take::best ? one.best : one.worst);
}

Figure PeerGroup::figure(Count i, Take take) const {
  const Observation& one = reading(i, take);
  const bool is_higher = kind().better == Better::higher;
  Figure figure{one.value / scale(i), one.error / scale(i),
                (is_higher ? one.max : one.min) / scale(i)};
  if (take != Take::best || !standings_[i].was_retested()) return figure;
  const auto is_slow = [&](const Observation& each) {
    return yardstick_.shortfall(each.value / scale(i)) > yardstick_.bar();
  };
  figure.retests = std::max(
      1, static_cast<int>(std::count_if(standings_[i].first, standings_[i].last + 1, is_slow)) - 1);
  figure.drift = drift_;
  return figure;
}

std::vector<Figure> PeerGroup::figures(Take take) const {
  std::vector<Figure> all(size());
  for (Count i = 0; i < size(); ++i) all[i] = figure(i, take);
  return all;
}

}  // namespace shakedown
