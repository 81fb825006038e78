#pragma once

#include <map>
#include <string>
#include <string_view>

// What the build puts into the program.
namespace shakedown::cli {

std::string commit();

/// The TOML of each built-in suite, by name.
std::map<std::string, std::string_view> builtin_suites();

}  // namespace shakedown::cli
