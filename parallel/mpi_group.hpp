#pragma once

#include <memory>

#include "core/base/error.hpp"
#include "runner/group.hpp"
#include "runner/launch.hpp"

namespace shakedown {

/// The launcher's tasks are not one MPI world, so none can speak for another.
struct NoWorld : UsageError {
  using UsageError::UsageError;
};

/// It can be asked before MPI starts.
std::string mpi_library_name();

/// Starts MPI if a launcher started this process; it ends with the group. Throws NoWorld if
/// MPI's world is not the launcher's.
std::unique_ptr<Group> join_group(const Launch& launch);

}  // namespace shakedown
