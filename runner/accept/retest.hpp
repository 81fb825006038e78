#pragma once

#include "results/verdict/finding.hpp"
#include "runner/accept/ledger.hpp"

namespace shakedown {

/// Cases to run again, on each of these nodes or, if the stage spans nodes, on all together.
struct Retest {
  Stage stage = Stage::node;
  std::vector<Count> nodes;
  std::vector<Task> tasks;
};

/// Each slow reading that stands between a node and a pass is taken again beside good peers, and
/// each slow link with new partners too. In the order of the stages.
std::vector<Retest> plan_retests(const Verdict& verdict, const Fleet& fleet,
                                 const std::vector<Candidate>& nodes, const Ledger& ledger,
                                 int attempt);

}  // namespace shakedown
