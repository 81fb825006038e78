#pragma once

#include <string>
#include <vector>

#include "results/fleet.hpp"

namespace shakedown {

/// A driver, library, firmware, setting or part that is not what it was.
struct Difference {
  std::string name;
  std::string old_value;  ///< empty where there was none
  std::string new_value;
  std::vector<std::string> hosts;  ///< none if it is of the run
};

/// Each host of `now` is held to the latest of `old`, which are from the earliest, that has it. One
/// that none has is held to what most of the latest had.
std::vector<Difference> differences_between(const std::vector<const Fleet*>& old, const Fleet& now);

}  // namespace shakedown
