#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/benchmark/array.hpp"

namespace shakedown {

/// Writes a case's arrays as root datasets of an HDF5 file, with these root attributes.
void write_dump(const std::string& path, const std::deque<Array>& arrays,
                const std::vector<std::pair<std::string, std::string>>& attributes);

}  // namespace shakedown
