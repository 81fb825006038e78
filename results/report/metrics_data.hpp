#pragma once

#include <string>

#include "results/verdict/judge.hpp"

namespace shakedown::report {

/// {hosts, places, marks, metrics}: every value of every population, and where the verdict found a
/// symptom in it. web/metrics.js reads it.
std::string metrics_json(const Fleet& fleet, const Verdict& verdict, const Guide& guide);

}  // namespace shakedown::report
