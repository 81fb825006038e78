#pragma once

#include "results/verdict/finding.hpp"

namespace shakedown {

struct Baseline {};

/// Throws InputError.
Baseline read_baseline(const std::string& path);
/// Throws InputError for a benchmark or metric that neither shakedown nor the fleet has.
void judge_by_baseline(const Fleet& fleet, const Baseline& baseline, Dossier& dossier);

}  // namespace shakedown
