#pragma once

#include <vector>

#include "slurm/sweep.hpp"

// Which jobs a sweep submits, when it is new and when it is resumed.
namespace shakedown::slurm {

struct SweepPlan {
  struct Job {
    Count part = 0;
    IfExists if_exists = IfExists::replace;
    JobRequest request;
  };
  Sweep sweep;
  std::vector<Job> jobs;
  Count first_new_part = 0;
};

/// Changes nothing. `wanted` has no parts yet. A resumed sweep leaves alone the parts that are
/// finished or queued, and groups anew the nodes that never started. Throws UsageError.
SweepPlan plan_sweep(const Controller& controller, const Cluster& cluster, Sweep wanted,
                     const SbatchOptions& options, Count group_size, const Work& work,
                     IfExists if_exists);

/// Gives the ids. A job that sbatch refuses leaves its nodes untested; if it refuses all, this
/// throws UsageError.
std::vector<std::string> start_sweep(const Controller& controller, const Recipe& recipe,
                                     SweepPlan& plan);

}  // namespace shakedown::slurm
