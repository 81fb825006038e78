#pragma once

#include "cli/command.hpp"
#include "runner/accept/acceptance.hpp"

// Which of our benchmarks `accept` and `health` run.
namespace shakedown::cli {

/// With --suite, its cases take the place of ours. Throws UsageError.
Programme acceptance_programme(const Arguments& arguments, const AcceptanceOptions& options,
                               const NodeKind& kind);

/// What keeps the fabric busy through a soak.
std::vector<CaseRequest> fabric_load();

std::vector<Task> health_tasks(const Arguments& arguments, bool has_gpus);

}  // namespace shakedown::cli
