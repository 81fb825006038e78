#pragma once

#include <string>

#include "results/fleet.hpp"

namespace shakedown {

/// Some populations. What is left empty matches anything.
struct CasePattern {
  std::string benchmark;
  Params::Values params;  ///< the case must have these, and may have more
  std::string metric;

  bool matches(const Category& kind) const;
};

}  // namespace shakedown
