#pragma once

#include <iosfwd>

#include "cli/command.hpp"
#include "slurm/job_files.hpp"

namespace shakedown::cli {

/// Prints what a job found, and gives the exit code. It passes only if the results do and the job
/// has said that it ended well. `accepted` is the arguments of an `accept`, and else null.
int report_job(const slurm::Controller& controller, const slurm::JobFiles& files,
               const Arguments* accepted, std::ostream& out);

}  // namespace shakedown::cli
