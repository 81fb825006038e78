#pragma once

#include <memory>

#include "runner/group.hpp"
#include "runner/launch.hpp"

namespace shakedown {

/// Starts MPI if a launcher started this process; it ends with the group. Throws UsageError if
/// MPI's world is not the launcher's.
std::unique_ptr<Group> join_group(const Launch& launch);

}  // namespace shakedown
