#pragma once

#include <string>

namespace shakedown {

/// The file appears whole or not at all. Throws Error.
void write_text(const std::string& path, const std::string& text);

/// Makes a folder and those above it. Throws UsageError.
void make_folder(const std::string& path);

/// Removes a file, or a folder with all in it. It follows no link.
void remove_whole(const std::string& path);

}  // namespace shakedown
