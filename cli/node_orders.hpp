#pragma once

#include "cli/command.hpp"
#include "slurm/drain.hpp"

// What `drain` and `undrain` share.
namespace shakedown::cli {

/// RUN.h5, --apply, --only, and those of `check`.
std::vector<Option> order_options();

/// Throws UsageError.
slurm::Judged read_judged(const Arguments& arguments);

/// Prints the commands, and with --apply runs them. Gives the exit code.
int carry_out(const slurm::Orders& orders, const Arguments& arguments, const std::string& verb);

}  // namespace shakedown::cli
