#include "core/benchmark/time_split.hpp"

#include <algorithm>

namespace shakedown {

std::vector<Metric> with_time_split(std::vector<Metric> metrics) {
  metrics.insert(
      metrics.end(),
      {{"setup_time", "s", Better::none, "making or reading the input, and placing it, once"},
       {"transfer_time", "s", Better::none,
        "copying the inputs in and the outputs out through pinned memory; on GPUs"},
       {"compute_time", "s", Better::none, "time"}});
  return metrics;
}

bool splits_time(const Benchmark& benchmark) {
  return std::ranges::count(benchmark.metrics, "setup_time", &Metric::name) > 0;
}

}  // namespace shakedown
