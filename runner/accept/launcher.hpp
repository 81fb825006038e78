#pragma once

#include <string>
#include <vector>

#include "core/base/count.hpp"
#include "core/base/environment.hpp"

// How a stage's processes reach their nodes.
namespace shakedown {

struct Launcher {
  enum class Kind { here, srun, mpirun };

  Kind kind = Kind::here;
  /// For mpirun, and for MPI on this machine. Any of {hosts}, {slots}, {nodes}, {ranks} and
  /// {ranks_per_node} in them is filled in; with none of those, mpirun's own options are added.
  std::vector<std::string> words{"mpirun"};
  std::string mpi_plugin;  ///< for srun
  bool is_open_mpi = false;
  Environment environment;

  /// What comes before the program. With no `ranks_per_node`, one process without MPI.
  /// `gpus` is what each node has, or 0 if that is not known.
  std::vector<std::string> command(const std::vector<std::string>& nodes, int ranks_per_node,
                                   Count gpus) const;
  Environment environment_for(bool nodes_share_cores) const;
};

/// Takes the options that name hosts or count ranks out of an mpirun command, and gives the hosts.
/// Throws UsageError.
std::vector<std::string> take_hosts(std::vector<std::string>& words);

}  // namespace shakedown
