#pragma once

#include "results/fleet.hpp"
#include "results/summary.hpp"

// Like devices of all the runs of a file, taken together.
namespace shakedown {

/// The one measurement that stands for a device: of a speed, the best of its latest and the retests
/// of that; of an error counter, the highest; of anything else, the latest.
std::vector<const Observation*> shown_observations(const Population& population);

/// Its `run` is empty, and it names no rank.
SummaryRow summarise_population(const Population& population, const Fleet& fleet);

}  // namespace shakedown
