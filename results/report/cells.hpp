#pragma once

#include <vector>

#include "core/benchmark/statistics.hpp"
#include "results/fleet.hpp"

namespace shakedown::report {

/// A device, a node, the job, a link inside a node, or all the rails from one node to another.
struct Place {
  Spot at;
  Spot peer;

  static Place of(Spot at, Spot peer);
  bool operator==(const Place&) const = default;
  /// Places of one kind come together, so that a population is a few stretches of them.
  bool operator<(const Place& other) const;
};

struct Cell {
  Place place;
  double value = no_value;  ///< none if the case failed there
  int rail = -1;            ///< between two nodes, the sending device of the worst rail
};

/// One value for each place, in their order.
std::vector<Cell> cells_of(const Population& population);

/// Adds the places where a case failed. A failed rail stands for its two nodes.
void add_failures(const Incidents& failures, std::vector<Cell>& cells);

/// Of those that have a value.
Statistics summarise_cells(const std::vector<Cell>& cells);

}  // namespace shakedown::report
