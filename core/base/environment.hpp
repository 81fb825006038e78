#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace shakedown {

/// Environment variables as plain data, so that decisions made from them can be tested.
using Environment = std::map<std::string, std::string, std::less<>>;

Environment current_environment();
std::optional<std::string> lookup(const Environment& environment, std::string_view name);

/// The trimmed text of a file in /sys or /proc; empty where it cannot be read.
std::string read_system_file(const std::string& path);

}  // namespace shakedown
