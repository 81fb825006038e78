#include "results/rules/case_pattern.hpp"

#include <algorithm>

namespace shakedown {

bool CasePattern::matches(const Category& kind) const {
  if (!benchmark.empty() && benchmark != kind.benchmark) return false;
  if (!metric.empty() && metric != kind.metric) return false;
  return params.empty() || std::ranges::includes(Params::decode(kind.params).values(), params);
}

}  // namespace shakedown
