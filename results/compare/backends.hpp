#pragma once

#include <string>
#include <vector>

#include "results/fleet.hpp"

// CUDA, HIP and the CPU, side by side.
namespace shakedown {

/// One model of device on one back end, in one case.
struct Contender {
  const Category* kind;
  double value;  ///< the median of its devices or links
};

/// `speedup` is above 1 where `one` is the faster, in latencies too.
struct Ratio {
  Contender one;
  Contender reference;
  double speedup;
};

/// All the ratios of two models.
struct MeanRatio {
  const Category* one;
  const Category* reference;
  Count cases;
  double speedup;  ///< the geometric mean
};

struct BackendRatios {
  std::vector<Ratio> ratios;
  std::vector<MeanRatio> means;
  Count unmatched = 0;  ///< metrics of cases that only one back end ran
  std::string advice;   ///< what to do, if there is no ratio
};

/// The result points into the fleet.
BackendRatios compare_backends(const Fleet& fleet);

}  // namespace shakedown
