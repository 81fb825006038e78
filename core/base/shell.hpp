#pragma once

#include <string>
#include <vector>

namespace shakedown {

/// One word, as a shell would need it.
std::string shell_quoted(const std::string& word);
/// Each quoted, with blanks between.
std::string shell_words(const std::vector<std::string>& words);

/// The words that a shell would find, with quotes and backslashes but no expansion. Throws
/// UsageError.
std::vector<std::string> split_words(const std::string& line);

}  // namespace shakedown
