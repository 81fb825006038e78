#include "results/report/metrics_data.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>

#include "core/base/enum_names.hpp"
#include "results/report/cells.hpp"
#include "results/report/page_data.hpp"

namespace shakedown::report {
namespace {

using MetricKey = std::tuple<std::string_view, std::string_view, std::string_view>;
using PlaceNumbers = std::map<Place, int>;

MetricKey key_of(const auto& named) { return {named.benchmark, named.params, named.metric}; }

/// The symptoms of each metric, which the populations of all models share.
struct Marks {
  explicit Marks(const Verdict& verdict) {
    for (const Finding& finding : verdict.findings) {
      for (const Symptom& symptom : finding.symptoms) {
        // A clause judges a node whole, and would mark its sound devices too.
        if (symptom.at.host < 0 || symptom.evidence == Evidence::contract) continue;
        const auto [entry, is_new] = index_of.try_emplace(key_of(symptom), lists.size());
        if (is_new) lists.emplace_back();
        std::vector<int>& list = lists[entry->second];
        list.insert(list.end(), {static_cast<int>(symptom.severity), symptom.at.host,
                                 symptom.at.device, symptom.peer.host, symptom.peer.device});
      }
    }
  }

  std::map<MetricKey, int> index_of;
  std::vector<std::vector<int>> lists;
};

std::vector<std::vector<Cell>> all_cells(const Fleet& fleet) {
  std::multimap<Category, const Incidents*> failures;
  for (const Incidents& incidents : fleet.incidents) {
    if (is_failure(incidents.status)) failures.emplace(incidents.kind, &incidents);
  }
  std::vector<std::vector<Cell>> all;
  for (const Population& population : fleet.populations) {
    all.push_back(cells_of(population));
    for (auto [one, end] = failures.equal_range(population.kind); one != end; ++one)
      add_failures(*one->second, all.back());
  }
  return all;
}

PlaceNumbers number_places(const std::vector<std::vector<Cell>>& all) {
  PlaceNumbers numbers;
  for (const std::vector<Cell>& cells : all) {
    auto next = numbers.begin();
    for (const Cell& cell : cells) next = std::next(numbers.try_emplace(next, cell.place));
  }
  int count = 0;
  for (auto& [place, number] : numbers) number = count++;
  return numbers;
}

/// The first place of each stretch, and its length.
std::vector<int> stretches_of(const std::vector<Cell>& cells, const PlaceNumbers& numbers) {
  std::vector<int> stretches;
  auto next = numbers.end();
  for (const Cell& cell : cells) {
    if (next == numbers.end() || next->first != cell.place) {
      next = numbers.find(cell.place);
      stretches.insert(stretches.end(), {next->second, 0});
    }
    ++stretches.back();
    ++next;
  }
  return stretches;
}

/// Five numbers are a place, and how many there are from it with its last part counting up.
std::string places_json(const PlaceNumbers& numbers) {
  std::vector<int> runs;
  std::optional<Place> next;
  for (const auto& [place, number] : numbers) {
    const auto& [at, peer] = place;
    if (next != place) runs.insert(runs.end(), {at.host, at.device, peer.host, peer.device, 0});
    ++runs.back();
    next = place;
    ++(peer.device >= 0 ? next->peer.device : peer.host >= 0 ? next->peer.host : next->at.device);
  }
  return integers_json(runs);
}

std::string label_of(const Category& kind, const Guide& guide) {
  for (const auto& [pattern, label] : guide.labels) {
    if (pattern.matches(kind)) return label;
  }
  return "";
}

std::string params_json(const std::string& encoded) {
  const Params params = Params::decode(encoded);
  std::vector<std::string> pairs;
  for (const auto& [key, value] : params.values())
    pairs.push_back(array_json({text_json(key), text_json(value)}));
  return array_json(pairs);
}

std::string cells_json(const std::vector<Cell>& cells, const PlaceNumbers& numbers) {
  const Statistics across = summarise_cells(cells);
  std::vector<double> values;
  std::vector<int> rails;
  bool is_constant = true;  // as most error counters are
  for (const Cell& cell : cells) {
    values.push_back(cell.value);
    is_constant = is_constant && cell.value == across.median;
    if (cell.place.peer.host >= 0 && cell.place.at.device < 0) rails.push_back(cell.rail);
  }
  return object_json({{"count", std::to_string(cells.size())},
                      {"min", number_json(across.min)},
                      {"median", number_json(across.median)},
                      {"max", number_json(across.max)},
                      {"stretches", integers_json(stretches_of(cells, numbers))},
                      {"values", is_constant ? "null" : packed_json(values)},
                      {"rails", rails.size() == cells.size() ? integers_json(rails) : "null"}});
}

}  // namespace

std::string metrics_json(const Fleet& fleet, const Verdict& verdict, const Guide& guide) {
  const std::vector<std::vector<Cell>> cells = all_cells(fleet);
  const PlaceNumbers numbers = number_places(cells);
  const std::vector<bool> speeds = speeds_of(fleet);
  const Marks marks(verdict);
  std::vector<std::string> metrics;
  for (Count index = 0; index < cells.size(); ++index) {
    const Category& kind = fleet.populations[index].kind;
    const auto marked = marks.index_of.find(key_of(kind));
    metrics.push_back(object_json(
        {{"backend", text_json(kind.backend)},
         {"benchmark", text_json(kind.benchmark)},
         {"params", params_json(kind.params)},
         {"name", text_json(kind.metric)},
         {"label", text_json(label_of(kind, guide))},
         {"unit", text_json(kind.unit)},
         {"better", text_json(name_of(kind.better))},
         {"scope", text_json(name_of(kind.scope))},
         {"model", text_json(kind.model)},
         {"link", text_json(kind.link_kind)},
         {"isSpeed", speeds[index] ? "true" : "false"},
         {"markList", std::to_string(marked == marks.index_of.end() ? -1 : marked->second)},
         {"cells", cells_json(cells[index], numbers)}}));
  }

  std::vector<std::string> hosts(fleet.hosts.size());
  std::ranges::transform(fleet.hosts, hosts.begin(), text_json);
  std::vector<std::string> lists(marks.lists.size());
  std::ranges::transform(marks.lists, lists.begin(), integers_json);
  return object_json({{"hosts", array_json(hosts)},
                      {"places", places_json(numbers)},
                      {"marks", array_json(lists)},
                      {"metrics", array_json(metrics)}});
}

}  // namespace shakedown::report
