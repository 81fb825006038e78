#pragma once

#include <string>
#include <vector>

#include "results/run_file.hpp"
#include "slurm/job_files.hpp"
#include "slurm/job_request.hpp"

namespace shakedown::slurm {

/// What every job of one submission shares.
struct Recipe {
  std::string program;
  std::string working_folder;
  std::vector<std::string> setup;  ///< the site's lines of shell
  std::string mpi;                 ///< srun's plug-in; empty for Slurm's default
  Work work;
};

/// A script for bash in which each of the user's words is text. `if_exists` is for the job's first
/// start; a later one resumes.
std::string batch_script(const Recipe& recipe, const JobRequest& request, const JobFiles& files,
                         IfExists if_exists);

/// Throws UsageError if the files cannot be written, or belong to another run or to a queued job.
void check_vacant(const Controller& controller, const JobFiles& files, IfExists if_exists);

/// Writes the script, submits it, and keeps the id, which it gives. Throws UsageError and NoAnswer.
std::string submit_job(const Controller& controller, const Recipe& recipe, JobRequest request,
                       const JobFiles& files, IfExists if_exists);

}  // namespace shakedown::slurm
