#pragma once

#include <vector>

#include "core/benchmark/benchmark.hpp"

namespace shakedown {

/// An application's metrics, followed by `setup_time`, `transfer_time` and `compute_time`, which
/// the harness reports. The benchmark must set `counts_transfers`.
std::vector<Metric> with_time_split(std::vector<Metric> metrics);

bool splits_time(const Benchmark& benchmark);

}  // namespace shakedown
