#include "core/benchmark/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "core/benchmark/statistics.hpp"

namespace shakedown {

SamplingPolicy SamplingPolicy::for_size(Size size, Count passes) {
  if (size != Size::tiny) return {.passes = passes};
  return {.passes = passes,
          .most_samples = 5,
          .largest_batch = 100,
          .warm_up = Seconds(0),
          .shortest_sample = Seconds(50e-6)};
}

bool has_enough(std::span<const double> samples, Seconds elapsed, const SamplingPolicy& policy) {
  if (policy.passes > 0) return samples.size() >= policy.passes;
  if (samples.size() < policy.fewest_samples) return false;
  if (samples.size() >= policy.most_samples || elapsed >= policy.budget) return true;
  return elapsed >= policy.least_time && median_uncertainty(samples) <= policy.uncertainty;
}

Count next_batch(Count batch, Seconds took, const SamplingPolicy& policy) {
  if (took >= policy.shortest_sample) return batch;
  // A very short time is too coarse to extrapolate far from.
  constexpr double most_growth = 10;
  constexpr double margin = 1.2;
  const double growth = took > Seconds(0)
                            ? std::min(most_growth, margin * (policy.shortest_sample / took))
                            : most_growth;
  const auto wanted = static_cast<Count>(std::ceil(static_cast<double>(batch) * growth));
  return std::min(wanted, policy.largest_batch);
}

Count warm_up(const TimedBatch& run, const SamplingPolicy& policy, const Agree& agree) {
  const Stopwatch clock;
  // The first call loads code and connects ranks, so its time says nothing of the others'.
  run(1);
  for (Count batch = 1;;) {
    const Count next = next_batch(batch, Seconds(agree(run(batch).count())), policy);
    if (next == batch && Seconds(agree(clock.elapsed().count())) >= policy.warm_up) return batch;
    batch = next;
  }
}

std::vector<double> take_samples(const TimedBatch& run, Count batch, const SamplingPolicy& policy,
                                 const Agree& agree) {
  const Stopwatch clock;
  std::vector<double> samples;
  do {
    samples.push_back(run(batch).count() / static_cast<double>(batch));
  } while (agree(has_enough(samples, clock.elapsed(), policy) ? 0 : 1) > 0);
  return samples;
}

}  // namespace shakedown
