#pragma once

#include "results/verdict/judge.hpp"

namespace shakedown::cli {

/// What a verdict needs to know of our own benchmarks.
Guide builtin_guide();

}  // namespace shakedown::cli
