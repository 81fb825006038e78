#pragma once

#include "results/verdict/finding.hpp"

namespace shakedown {

/// For each failed node, a folder with what a repair request needs.
void write_evidence(const std::string& folder, const Verdict& verdict, const Fleet& fleet,
                    const std::vector<std::string>& run_options);

}  // namespace shakedown
