#pragma once

#include "cli/command.hpp"
#include "results/run_file.hpp"
#include "slurm/job_request.hpp"

// The command after `submit --`, checked here so that a mistake does not wait in the queue first.
namespace shakedown::cli {

struct SubmittedWork {
  Arguments arguments;
  slurm::Work work;
  IfExists if_exists = IfExists::refuse;
};

/// Throws UsageError.
SubmittedWork read_submitted_work(const std::vector<std::string>& words);

/// A moment's run on the same devices, which proves the set-up, the launcher and MPI.
slurm::Work preflight_work(const Arguments& submitted);

}  // namespace shakedown::cli
