#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runner/plan.hpp"

namespace shakedown {

/// A suite in TOML. `name` is for errors, and input files are found from `folder`. Throws
/// InputError.
std::vector<SuiteEntry> parse_suite(std::string_view text, const std::string& name,
                                    const std::string& folder = "");

std::vector<SuiteEntry> read_suite(const std::string& path);

}  // namespace shakedown
