#pragma once

#include <array>
#include <vector>

#include "results/fleet.hpp"

namespace shakedown {

/// Links as a graph, whose ends are numbered from 0.
struct LinkGraph {
  explicit LinkGraph(const std::vector<Standing>& links);

  std::vector<Spot> spots;
  std::vector<std::array<Count, 2>> ends;  ///< of each link
};

/// Finds groups of ends that are fast with one another and slower with other such groups, as those
/// of one switch are; and groups of those groups. A bad NIC is fast with nobody, and so makes none.
///
/// Gives what is usual for a link that reaches as far as each does; nothing if there are no groups.
std::vector<double> usual_by_distance(const LinkGraph& graph, const std::vector<double>& values,
                                      Better better, double least_effect);

}  // namespace shakedown
