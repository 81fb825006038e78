#pragma once

#include <mutex>

#include "results/run_file.hpp"
#include "results/scaling.hpp"
#include "runner/interruption.hpp"
#include "runner/progress.hpp"
#include "runner/watch.hpp"

namespace shakedown {

/// Rank 0's part in a run: the file, the progress, and the way out if the job is signalled or
/// stuck.
class Recorder {
 public:
  /// Throws UsageError.
  Recorder(std::string path, IfExists if_exists, RunRecord run, int attempt);

  const RunFile& file() const { return file_; }

  /// The first case that has no result, while results can still be kept; or Step::none.
  int next_step();
  void start_case(int step);
  void end_case(int step, const std::vector<std::vector<Outcome>>& outcomes);
  const ScalingStudy& scaling() const { return scaling_; }
  /// Writes the file and prints the results. Gives the exit code.
  int finish();
  /// Records a loss in this step and finishes, from any thread. No other call returns after it.
  void abandon(int step, const Loss& loss);

 private:
  void record(const CaseRecord& finished);
  int write_out();

  std::mutex mutex_;
  RunFile file_;
  Interruption interruption_;
  int attempt_;
  int steps_;
  int next_ = 0;
  Seconds case_began_{};  // since the run began
  Progress progress_;
  ScalingStudy scaling_;
  bool can_write_ = true;
  bool unrecorded_failure_ = false;
  bool is_finished_ = false;
};

}  // namespace shakedown
