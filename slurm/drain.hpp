#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/io/host_list.hpp"
#include "results/verdict/finding.hpp"
#include "slurm/controller.hpp"

// From a verdict to changes in Slurm's nodes. These are pure functions.
namespace shakedown::slurm {

struct Orders {
  std::vector<std::vector<std::string>> commands;  ///< of scontrol, one for each node
  std::vector<std::string> remarks;                ///< on the nodes that are left as they are
  int code = 0;                                    ///< the exit code, if every command works
};

struct Judged {
  Fleet fleet;
  Verdict verdict;
  std::optional<HostPattern> only;  ///< the hosts to act on, if not all
};

/// For the nodes that failed. `cluster` is null if Slurm could not be asked. Throws UsageError for
/// synthetic results, and for more than `most_share` of the nodes, unless that is just one.
Orders drain_orders(const Judged& judged, const Cluster* cluster, double most_share);

/// For the nodes that we drained, and that have passed since. Throws UsageError.
Orders undrain_orders(const Judged& judged, const Cluster& cluster, std::time_t now);

}  // namespace shakedown::slurm
