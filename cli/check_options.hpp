#pragma once

#include "cli/command.hpp"
#include "results/verdict/judge.hpp"

// What every command that gives a verdict shares.
namespace shakedown::cli {

/// --baseline, --contract and --least-effect.
std::vector<Option> check_options();
/// Throws UsageError.
Criteria read_criteria(const Arguments& arguments);

}  // namespace shakedown::cli
