#pragma once

#include <string>
#include <vector>

#include "slurm/controller.hpp"

// What a job leaves on disk. Its outcome is read from here, never from Slurm's accounting.
namespace shakedown::slurm {

inline constexpr int state_format_version = 1;

class JobFiles {
 public:
  /// FOLDER/run.h5, with FOLDER/job.log and the rest.
  static JobFiles in_folder(const std::string& folder);
  /// RUN.h5, with RUN.job.log and the rest.
  static JobFiles beside(const std::string& results);

  const std::string& results() const { return results_; }
  std::string folder() const;
  std::string script() const { return stem_ + ".sh"; }
  std::string log() const { return stem_ + ".log"; }
  std::string id() const { return stem_ + ".id"; }
  /// One line, by the job: the format's version, its id, phase, exit code, restarts and nodes.
  std::string state() const { return stem_ + ".state"; }
  /// What those names start with. Results that a restart cannot resume go to STEM-ID-RESTART.h5.
  const std::string& stem() const { return stem_; }

  /// The results with their journal, and the verdict's files if they have a folder.
  std::vector<std::string> outputs() const;

 private:
  std::string results_;
  std::string stem_;
  bool has_folder_ = false;
};

enum class Phase { unsubmitted, queued, started, interrupted, ended };

struct JobStatus {
  std::string id;
  Phase phase = Phase::unsubmitted;
  int code = 0;                        ///< once it has ended
  std::string nodes;                   ///< of its last start
  std::vector<std::string> set_aside;  ///< results of earlier starts
};

/// Of the job that was submitted last. Throws InputError.
JobStatus read_status(const JobFiles& files);

/// What became of a job that has not ended by itself: "never ran: job 7 is PENDING (Resources)".
/// `queue` is null if Slurm could not be asked.
std::string fate_of(const JobStatus& status, const Queue* queue);

}  // namespace shakedown::slurm
