#pragma once

#include <map>
#include <string>
#include <vector>

#include "slurm/batch_script.hpp"
#include "slurm/controller.hpp"

// Many small jobs that together test a partition. DIR/sweep.toml names every node that was due, so
// that one which never reports is still missed.
namespace shakedown::slurm {

struct Sweep {
  struct Part {
    std::string name;  ///< of its folder under DIR/jobs
    std::vector<std::string> nodes;
    std::string problem;  ///< why it has no job, if that is known
  };

  std::string folder;
  std::vector<std::string> command;
  std::vector<std::string> criteria;  ///< options for the verdict
  std::string cluster;                ///< sbatch's --clusters
  std::vector<Part> parts;

  static std::string path_in(const std::string& folder) { return folder + "/sweep.toml"; }
  JobFiles files_of(const Part& part) const;
  /// Of the parts that have a job.
  std::vector<std::string> job_ids() const;
};

/// Throws InputError.
Sweep read_sweep(const std::string& folder);
void write_sweep(const Sweep& sweep);

/// Neighbours with as many GPUs go together, `size` at a time. A last one joins the group before
/// it, as alone it could test no link. A node that is out of service is a part with a problem.
std::vector<Sweep::Part> make_parts(const std::vector<const Node*>& nodes, Count size);

/// What the jobs have left so far.
struct Harvest {
  std::vector<std::string> results;             ///< those that can be read
  std::map<std::string, std::string> untested;  ///< why, for each node whose tests are not all in
};

/// Adds one part's. `queue` is null if Slurm could not be asked.
void gather(const Sweep& sweep, const Sweep::Part& part, const Queue* queue, Harvest& harvest);

/// Writes DIR/run.h5, where each node that is untested is noted as that.
void merge_harvest(const Sweep& sweep, const Harvest& harvest, const RunInfo& info);

}  // namespace shakedown::slurm
