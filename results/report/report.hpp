#pragma once

#include <string>
#include <vector>

#include "results/verdict/judge.hpp"

namespace shakedown {

/// A run whose label starts with this measured nothing, and its report says so.
inline constexpr const char* synthetic_label = "SYNTHETIC";

/// One page that needs no network. The verdict is of the file that has the latest run, and the
/// others give trends. Throws InputError.
std::string report_html(const std::vector<std::string>& paths, const Criteria& criteria);

}  // namespace shakedown
