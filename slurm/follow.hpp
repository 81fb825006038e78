#pragma once

#include <optional>
#include <string>
#include <vector>

#include "slurm/controller.hpp"
#include "slurm/job_files.hpp"

namespace shakedown::slurm {

struct Following {
  /// How long a job may be stuck, or Slurm silent, before we stop waiting for it.
  Seconds patience{120};
  /// Whether a requeued job may go on without those of its nodes that have died.
  bool may_lose_nodes = false;
};

/// Why a job is not going to get on by itself, if it is not. `cluster` may be null.
std::optional<std::string> obstacle(const QueuedJob& job, const Cluster* cluster);

/// Returns once each job is over or has been stuck for too long. It cancels only one whose script
/// has died with its node. Progress goes to stderr; the outcome is in their files.
void follow(const Controller& controller, const std::vector<JobFiles>& jobs, const Following& how);

/// Nothing if Slurm cannot be asked.
std::optional<Queue> try_queue(const Controller& controller, const std::vector<std::string>& ids);

}  // namespace shakedown::slurm
