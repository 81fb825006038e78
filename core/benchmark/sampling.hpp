#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/benchmark/parameters.hpp"

// Warm-up, batching and the rule for when to stop. No clock of a device is read here.
namespace shakedown {

struct SamplingPolicy {
  Count passes = 0;  ///< exactly this many samples, if not 0
  Count fewest_samples = 5;
  Count most_samples = 1000;
  Count largest_batch = 100'000;
  double uncertainty = 0.01;
  Seconds warm_up{0.02};           ///< lets clocks rise
  Seconds shortest_sample{0.002};  ///< far above any timer's resolution
  Seconds least_time{0.1};         ///< so that the devices of a node overlap
  Seconds budget{1.0};

  static SamplingPolicy for_size(Size size, Count passes);
};

bool has_enough(std::span<const double> samples, Seconds elapsed, const SamplingPolicy& policy);

/// How many repetitions to time together, given that `batch` of them took `took`.
Count next_batch(Count batch, Seconds took, const SamplingPolicy& policy);

/// Does the work `batch` times, and gives the time of all of them.
using TimedBatch = std::function<Seconds(Count batch)>;

/// The largest of the values that the ranks of a case pass. They all call it equally often, and so
/// take the same decisions. A device on its own returns what it is given.
using Agree = std::function<double(double)>;

/// Warms up, and gives the batch to sample with.
Count warm_up(const TimedBatch& run, const SamplingPolicy& policy, const Agree& agree);

/// The seconds of one repetition, for each sample.
std::vector<double> take_samples(const TimedBatch& run, Count batch, const SamplingPolicy& policy,
                                 const Agree& agree);

}  // namespace shakedown
