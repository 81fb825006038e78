#pragma once

#include "results/records.hpp"

// A cluster that does not exist, with one fault of each kind. No figure of it was measured.
namespace shakedown::cli::demo {

inline constexpr int nights = 6;

/// Nights count from 1. The last has the whole test, and the others a short nightly one.
void make_night(int night, ResultSink& sink);

}  // namespace shakedown::cli::demo
