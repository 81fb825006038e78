#pragma once

#include "results/verdict/judge.hpp"

namespace shakedown {

struct Judgement {
  Fleet fleet;
  Verdict verdict;
};

/// From the folder's run.h5, writes verdict.json, failed_hosts.txt, report.html, contract.csv if
/// there is a contract, and evidence/HOST/ for each failed node. `run_options` are added to the
/// commands that repeat a fault. Throws Error.
Judgement write_verdict_folder(const std::string& folder, const Criteria& criteria,
                               const std::vector<std::string>& run_options = {});

/// Removes what that writes, so that an old verdict is never taken for a new one.
void clear_verdict_folder(const std::string& folder);

}  // namespace shakedown
