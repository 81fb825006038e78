#pragma once

#include <string>
#include <vector>

#include "results/verdict/finding.hpp"

namespace shakedown::report {

/// The sections that need no script: the verdict, its findings, what was not tested, and the
/// contract. `remarks` are sentences on where the data came from.
std::string verdict_html(const Verdict& verdict, const Fleet& fleet,
                         const std::vector<std::string>& remarks);

}  // namespace shakedown::report
