#include "results/report/trends.hpp"

#include <algorithm>
#include <map>

#include "results/report/page_data.hpp"

namespace shakedown::report {
namespace {

constexpr Count places_followed = 3;

/// Each file numbers its own hosts.
double value_at(Place place, const Fleet& numbering, const Fleet& fleet,
                const std::vector<Cell>& cells) {
  for (int* host : {&place.at.host, &place.peer.host}) {
    if (*host < 0) continue;
    *host = fleet.host_named(numbering.hosts[*host]);
    if (*host < 0) return no_value;
  }
  const auto found =
      std::lower_bound(cells.begin(), cells.end(), place,
                       [](const Cell& cell, const Place& wanted) { return cell.place < wanted; });
  return found != cells.end() && found->place == place ? found->value : no_value;
}

}  // namespace

Trends::Trends(const Fleet& newest) : newest_(newest) {
  const std::vector<bool> speeds = speeds_of(newest);
  for (Count index = 0; index < speeds.size(); ++index) {
    if (!speeds[index]) continue;
    const Population& population = newest.populations[index];
    std::vector<Cell> cells = cells_of(population);
    Trend& trend = trends_.emplace_back(Trend{index});
    while (!cells.empty() && trend.worst.size() < places_followed) {
      const auto worst = std::ranges::min_element(cells, [&](const Cell& a, const Cell& b) {
        return worse_by(population.kind.better, a.value, b.value) > 0;
      });
      trend.worst.push_back({worst->place});
      cells.erase(worst);
    }
  }
}

void Trends::add(const Fleet& fleet) {
  times_.push_back(text_json(fleet.runs.back().info.time));
  std::map<Category, const Population*> populations;
  for (const Population& one : fleet.populations) populations.emplace(one.kind, &one);
  for (Trend& trend : trends_) {
    const auto found = populations.find(newest_.populations[trend.population].kind);
    const auto cells = found == populations.end() ? std::vector<Cell>() : cells_of(*found->second);
    const Statistics across = summarise_cells(cells);
    trend.least.push_back(across.min);
    trend.median.push_back(across.median);
    trend.most.push_back(across.max);
    for (Line& line : trend.worst)
      line.values.push_back(value_at(line.place, newest_, fleet, cells));
  }
}

std::string Trends::json() const {
  std::vector<std::string> metrics;
  for (const Trend& trend : trends_) {
    std::vector<std::string> lines;
    lines.reserve(trend.worst.size());
    for (const auto& [place, values] : trend.worst) {
      lines.push_back(object_json({{"place", integers_json({place.at.host, place.at.device,
                                                            place.peer.host, place.peer.device})},
                                   {"values", packed_json(values)}}));
    }
    metrics.push_back(object_json({{"metric", std::to_string(trend.population)},
                                   {"min", packed_json(trend.least)},
                                   {"median", packed_json(trend.median)},
                                   {"max", packed_json(trend.most)},
                                   {"worst", array_json(lines)}}));
  }
  return object_json({{"times", array_json(times_)}, {"metrics", array_json(metrics)}});
}

}  // namespace shakedown::report
