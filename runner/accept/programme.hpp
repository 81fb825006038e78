#pragma once

#include <functional>
#include <map>

#include "runner/accept/ledger.hpp"
#include "runner/plan.hpp"

// What each node has to run, and what it still lacks.
namespace shakedown {

/// The tasks of each stage.
using Programme = std::map<Stage, std::vector<Task>>;

/// Adds each case to the stage that its benchmark belongs in, unless that has it already.
void add_cases(Programme& programme, const std::vector<CaseRequest>& cases, bool stagger);

/// 0 for a stage without MPI, and for a node that has too few devices for the stage.
int ranks_for(Stage stage, const Candidate& node);

/// Whether the stage means anything on this node, in an acceptance of so many.
bool applies(Stage stage, const Candidate& node, Count nodes);

/// Why the node cannot pass yet. Of each benchmark of a stage, some case must really have run,
/// unless the node has no such hardware.
std::vector<std::string> shortcomings(const Candidate& node, Count nodes,
                                      const Programme& programme, const Ledger& ledger,
                                      bool allows_skips);

}  // namespace shakedown
