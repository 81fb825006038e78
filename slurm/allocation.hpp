#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/count.hpp"
#include "core/base/environment.hpp"

// The allocation that this process runs in.
namespace shakedown {

/// None outside an allocation. Throws UsageError.
std::vector<std::string> allocated_nodes(const Environment& environment);

/// "4(x2),1" is 4, 4 and 1. None if it is not such a list, or has more than `most`.
std::vector<Count> expand_counts(std::string_view list, Count most);

/// Asks Slurm which nodes the job has only a part of, and gives the reason for each. If Slurm
/// cannot say, that is a reason too.
std::map<std::string, std::string> partly_allocated(const Environment& environment);

}  // namespace shakedown
