#pragma once

#include "cli/command.hpp"

namespace shakedown::cli {

/// Merges a sweep, and writes and prints its verdict. Gives the exit code.
int collect_sweep(const std::string& folder, const Arguments& arguments);

}  // namespace shakedown::cli
