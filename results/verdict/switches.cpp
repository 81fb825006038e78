#include "results/verdict/switches.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "results/verdict/robust.hpp"

namespace shakedown {
namespace {

/// The values in the widest valleys between tiers, from the best side.
std::vector<double> valleys_of(std::vector<double> values, Better better, double least_effect) {
  constexpr Count most_valleys = 6;
  constexpr Count strays_in = 200;  // so many links may hold one that lies between the tiers
  std::ranges::sort(values);
  const Count window = std::max<Count>(1, values.size() / strays_in);
  std::vector<std::pair<double, Count>> widths;
  for (Count i = 0; i + window < values.size(); ++i) {
    const double width = values[i] > 0 ? values[i + window] / values[i] - 1 : 0;
    if (width > least_effect / 2) widths.emplace_back(width, i);
  }
  std::ranges::sort(widths, std::greater());
  std::vector<Count> chosen;
  std::vector<double> valleys;
  for (const auto& [width, at] : widths) {
    const auto overlaps = [&, start = at](Count other) {
      return other < start + window && start < other + window;
    };
    if (chosen.size() == most_valleys || std::ranges::any_of(chosen, overlaps)) continue;
    chosen.push_back(at);
    valleys.push_back(std::midpoint(values[at], values[at + window]));
  }
  std::ranges::sort(valleys, [&](double a, double b) { return worse_by(better, b, a) > 0; });
  return valleys;
}

/// For each end, its group. A pair joins two only if it is fast every way that was measured.
std::vector<Count> groups_of(const LinkGraph& graph, const std::vector<bool>& is_fast) {
  std::vector<std::pair<std::pair<Count, Count>, bool>> pairs;
  pairs.reserve(graph.ends.size());
  for (Count link = 0; link < graph.ends.size(); ++link)
    pairs.emplace_back(std::minmax(graph.ends[link][0], graph.ends[link][1]), is_fast[link]);
  std::ranges::sort(pairs);
  std::vector<Count> parent(graph.spots.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root_of = [&](Count end) {
    while (parent[end] != end) end = parent[end] = parent[parent[end]];
    return end;
  };
  for (Count i = 0; i < pairs.size(); ++i) {
    const auto& [pair, fast] = pairs[i];
    if (fast && (i == 0 || pairs[i - 1].first != pair))
      parent[root_of(pair.first)] = root_of(pair.second);
  }
  for (Count end = 0; end < parent.size(); ++end) parent[end] = root_of(end);
  return parent;
}

}  // namespace

LinkGraph::LinkGraph(const std::vector<Standing>& links) {
  std::map<Spot, Count> index_of;
  const auto number = [&](Spot at) {
    const auto [entry, is_new] = index_of.try_emplace(at, spots.size());
    if (is_new) spots.push_back(at);
    return entry->second;
  };
  for (const Standing& one : links)
    ends.push_back({number(one.first->at), number(one.first->peer)});
}

std::vector<double> usual_by_distance(const LinkGraph& graph, const std::vector<double>& values,
                                      Better better, double least_effect) {
  constexpr double least_share_of_fast = 0.85;
  std::vector<double> usual(values.size(), no_value);
  double farthest = no_value;
  for (const double valley : valleys_of(values, better, least_effect)) {
    std::vector<bool> is_fast(values.size());
    for (Count link = 0; link < values.size(); ++link)
      is_fast[link] = worse_by(better, values[link], valley) < 0;
    const std::vector<Count> group = groups_of(graph, is_fast);
    std::vector<Count> members(group.size());
    for (const Count root : group) ++members[root];

    std::vector<Count> inside;
    std::vector<double> of_inside;
    std::vector<double> between;
    double fast = 0;
    for (Count link = 0; link < values.size(); ++link) {
      const Count from = group[graph.ends[link][0]];
      const Count to = group[graph.ends[link][1]];
      if (from != to && members[from] > 1 && members[to] > 1) between.push_back(values[link]);
      if (from != to || !std::isnan(usual[link])) continue;
      inside.push_back(link);
      of_inside.push_back(values[link]);
      fast += is_fast[link] ? 1 : 0;
    }
    if (inside.empty() || between.empty() ||
        fast < least_share_of_fast * static_cast<double>(inside.size()))
      continue;
    const double near = better_median(std::move(of_inside), better);
    for (const Count link : inside) usual[link] = near;
    farthest = better_median(std::move(between), better);
  }
  if (!(farthest > 0)) return {};
  std::ranges::replace_if(usual, [](double one) { return std::isnan(one); }, farthest);
  return usual;
}

}  // namespace shakedown
