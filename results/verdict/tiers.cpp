#include "results/verdict/tiers.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "results/verdict/robust.hpp"

namespace shakedown {
namespace {

/// Of each node or, on one node, of each device. An end of links is as good as its best.
std::vector<std::pair<double, int>> levels_of(const PeerGroup& group) {
  const Better better = group.kind().better;
  const bool has_links = group.kind().scope == Scope::link;
  std::map<Spot, std::vector<double>> values;
  for (Count i = 0; i < group.size(); ++i)
    values[group.hosts() > 1 && !has_links ? Spot{group.at(i).host} : group.at(i)].push_back(
        group.figure(i, Take::best).value);
  std::vector<std::pair<double, int>> levels;
  for (auto& [at, own] : values) {
    // One that has not met every other may have missed its neighbours.
    if (has_links && (own.size() < 2 ||
                      (group.kind().link_kind != "intra-node" && own.size() + 1 < group.hosts())))
      return {};
    levels.emplace_back(has_links ? std::ranges::max(own) : better_median(std::move(own), better),
                        at.host);
  }
  std::ranges::sort(
      levels, [&](const auto& a, const auto& b) { return worse_by(better, b.first, a.first) > 0; });
  return levels;
}

}  // namespace

TwoSpeeds find_two_speeds(const PeerGroup& group) {
  constexpr double least_step = 0.2;
  const Better better = group.kind().better;
  // Latency has tiers wherever there are switches.
  if (group.kind().scope == Scope::link && better == Better::lower) return {};
  const std::vector<std::pair<double, int>> levels = levels_of(group);
  // One fast device may be a fluke; a whole fast node is not.
  const Count least_fast =
      std::max<Count>(group.size() > levels.size() ? 1 : 2, ceil_div(levels.size(), 4));
  for (Count fast = least_fast; fast < levels.size() && 3 * fast <= 2 * levels.size(); ++fast) {
    const double last_fast = levels[fast - 1].first;
    const double step = worse_by(better, levels[fast].first, last_fast);
    const double among_fast = worse_by(better, last_fast, levels[fast / 4].first);
    if (step <=
            std::max({least_step, group.rigour().least_effect, 3 * group.rigour().repeat_noise}) *
                std::abs(last_fast) ||
        step < among_fast)
      continue;
    TwoSpeeds found{levels[fast / 2].first, levels[(fast + levels.size()) / 2].first};
    for (Count i = fast; i < levels.size(); ++i) found.slow_hosts.push_back(levels[i].second);
    return found;
  }
  return {};
}

}  // namespace shakedown
