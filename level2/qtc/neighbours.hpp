#pragma once

#include "level2/points/points.hpp"
#include "level2/qtc/qtc.hpp"

namespace shakedown::qtc {

inline constexpr Count most_points = Count{1} << 17U;
inline constexpr Count most_pairs = Count{1} << 28U;

/// The host's copy of a Graph.
struct Neighbours {
  points::Points points;  ///< has no coordinates for a file of distances
  float limit = 0;
  HostVector<Count> starts;
  HostVector<Id> ids;
  HostVector<float> distances;

  bool is_in_plane() const { return points.dimensions == 2; }
  Graph graph() const;
};

/// Of the case's file, or else of SHOC's blobs.
Neighbours neighbours_for(const Case& test);

/// Throws UsageError for a faulty file, or too many pairs.
void check_input(const Params& params, const std::vector<std::string>& files);

}  // namespace shakedown::qtc
