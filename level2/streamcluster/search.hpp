#pragma once

#include <vector>

#include "level2/streamcluster/streamcluster.hpp"

// The decisions of the clustering, which the host takes for every back end.
namespace shakedown::streamcluster {

struct Problem {
  Count n;
  Count dimensions;
  Count chunk;
  Count fewest;  ///< centres, where the points allow
  Count most;
  Random random;
  std::vector<float> scales;
  float cost_scale;

  /// The most centres that the chunks can leave.
  Count summary_size() const;
  Plan plan() const;
};

/// In the engine's memory.
struct Places {
  const float* points;
  Label* labels;
  float* centers;   ///< `most` rows; those that are left over are zero
  Weight* weights;  ///< likewise
  float* summary_points;
  Weight* summary_weights;
  Label* summary_labels;
};

/// Clusters each chunk, and then the weighted means of the chunks' clusters. Gives the number of
/// centres. Throws WrongResult if the engine answers what cannot be.
Count cluster_stream(const Problem& problem, const Places& places, Engine& engine);

}  // namespace shakedown::streamcluster
