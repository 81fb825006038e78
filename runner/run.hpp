#pragma once

#include <functional>
#include <string>
#include <vector>

#include "results/run_file.hpp"
#include "results/scaling.hpp"
#include "runner/job.hpp"
#include "runner/plan.hpp"

namespace shakedown {

struct RunOptions {
  DeviceOptions devices;
  /// Called on rank 0 alone, once the plug-ins are loaded.
  std::function<std::vector<CaseRequest>(const Placement&)> plan;
  std::vector<std::string> plugins;
  bool stagger = false;
  bool dry_run = false;
  std::string dump_path;
  std::string output;  ///< shakedown-<UTC>.h5 if empty
  IfExists if_exists = IfExists::refuse;
  RunInfo info;  ///< its label, commit, command line and seed
  /// Called on rank 0 once the results are written. If it throws, the run is incomplete.
  std::function<void(const ScalingStudy&)> draw;
  int attempt = 0;
  std::vector<bool> staggered_steps;  ///< beside `stagger`, which holds for all
  std::optional<Seconds> stop_after;  ///< no case begins later
};

/// Every process of the job calls this. Rank 0 prints the results and gets the exit code; the
/// others get 0. A UsageError is thrown on all of them, and then nothing has run.
int run_job(const RunOptions& options, Group& group, const Job& job);

}  // namespace shakedown
