#pragma once

#include <functional>

#include "results/verdict/judge.hpp"
#include "runner/accept/launcher.hpp"
#include "runner/accept/programme.hpp"

namespace shakedown {

/// What a node's programme may depend on.
struct NodeKind {
  bool has_gpus = false;
  Count cores = 1;
  Count nodes_on_machine = 1;  ///< which take turns, and so share the budget

  auto operator<=>(const NodeKind&) const = default;
};

struct AcceptanceOptions {
  std::string folder;
  Launcher launcher;
  std::vector<std::string> nodes;
  std::vector<std::string> only;  ///< host patterns; none judges all
  /// For each node that has any: why it cannot pass.
  std::map<std::string, std::string> untested;
  Order common;  ///< what all orders share
  bool allows_skips = false;
  Seconds budget{};
  Seconds soak{};
  std::function<Programme(const NodeKind&)> programme;
  std::vector<CaseRequest> fabric_load;  ///< repeated through a soak
  Criteria criteria;
};

/// Runs what the folder's stages/ does not hold yet, and writes run.h5 in the folder. A signal ends
/// it early. Throws UsageError if it cannot begin.
void run_acceptance(const AcceptanceOptions& options);

}  // namespace shakedown
