#pragma once

#include <vector>

#include "results/fleet.hpp"

// Which changes in one metric are beyond its noise. Values are logarithms, so noise is relative.
namespace shakedown {

/// One device, node, link or job, night after night.
struct History {
  Spot at;
  Spot peer;
  std::vector<double> old;  ///< one for each old night; NaN where it was not measured
  double now = no_value;    ///< NaN if it is not in the new run
  double error = 0;         ///< of one measurement, from its samples; 0 if that is not known
};

/// A change of a link, a device, a node or, if it has no host, the fleet.
struct Shift {
  Spot at;
  Spot peer;
  double before = 0;
  double change = 0;
  double noise = 0;  ///< the greatest change that noise would explain
};

struct Sensitivity {
  double least_effect = 0.05;
  /// How rare a change must be, in normal deviations.
  double fleet_z = 0;
  double place_z = 0;
  /// Of the whole fleet from night to night, in the median metric; 0 if that is not known.
  double usual_variance = 0;
};

/// Of the whole fleet from night to night. NaN with fewer than two old nights.
double night_variance(const std::vector<History>& places, double least_effect);

/// Each change is told once, of the largest thing that it is true of. Some place must be in the
/// new run, and some in an old one.
std::vector<Shift> shifts_of(const std::vector<History>& places, const Sensitivity& sensitivity);

}  // namespace shakedown
