#include "results/report/cells.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "results/pooled.hpp"

namespace shakedown::report {
namespace {

/// Leaves the first of each place.
void keep_first(std::vector<Cell>& cells) {
  const auto is_same = [](const Cell& a, const Cell& b) { return a.place == b.place; };
  cells.erase(std::unique(cells.begin(), cells.end(), is_same), cells.end());
}

void sort_worst_first(std::vector<Cell>& cells, Better better) {
  const auto is_before = [&](const Cell& a, const Cell& b) {
    if (a.place != b.place) return a.place < b.place;
    if (std::isnan(a.value) || std::isnan(b.value)) return !std::isnan(b.value);
    return worse_by(better, a.value, b.value) > 0;
  };
  if (!std::is_sorted(cells.begin(), cells.end(), is_before))
    std::sort(cells.begin(), cells.end(), is_before);
}

}  // namespace

Place Place::of(Spot at, Spot peer) {
  return peer.host < 0 || peer.host == at.host ? Place{at, peer} : Place{{at.host}, {peer.host}};
}

bool Place::operator<(const Place& other) const {
  const auto key = [](const Place& place) {
    return std::tuple(place.peer.host >= 0, place.at.device < 0, place.at, place.peer);
  };
  return key(*this) < key(other);
}

std::vector<Cell> cells_of(const Population& population) {
  std::vector<Cell> cells;
  for (const Observation* one : shown_observations(population))
    cells.push_back({Place::of(one->at, one->peer), one->value, one->at.device});
  sort_worst_first(cells, population.kind.better);
  keep_first(cells);
  return cells;
}

void add_failures(const Incidents& failures, std::vector<Cell>& cells) {
  for (const Incident& one : failures.all)
    cells.push_back({Place::of(one.at, one.peer), no_value, one.at.device});
  sort_worst_first(cells, failures.kind.better);
  keep_first(cells);
}

Statistics summarise_cells(const std::vector<Cell>& cells) {
  std::vector<double> values;
  for (const Cell& cell : cells) {
    if (!std::isnan(cell.value)) values.push_back(cell.value);
  }
  return summarise(values);
}

}  // namespace shakedown::report
