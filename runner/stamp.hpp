#pragma once

#include "results/records.hpp"

namespace shakedown {

/// With a new id, the time, our version and the Slurm job.
RunInfo stamped(RunInfo info);

}  // namespace shakedown
