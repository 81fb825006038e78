#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/count.hpp"

// Nothing here depends on the locale.
namespace shakedown {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// The trimmed pieces between separators; none for a text that is blank.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// The text with each byte that is not part of valid UTF-8 replaced by '?'.
std::string valid_utf8(std::string_view text);

/// Valid UTF-8 with control characters replaced, safe to send to a terminal.
std::string printable(std::string_view text);

/// "4096", "1e6", "64KiB", "1.5GB". K, M, G and T alone are powers of two, as in Slurm.
std::optional<Count> parse_count(std::string_view text);

/// A finite number, such as "0.5" or "1e-3".
std::optional<double> parse_real(std::string_view text);

/// "90s", "500ms", "10m", "2h", or a bare number of seconds.
std::optional<Seconds> parse_duration(std::string_view text);

/// "1.5 GiB".
std::string format_bytes(Count bytes);

/// "unknown WHAT 'NAME'", followed by the nearest of `known`, or by all of them.
std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& known);

}  // namespace shakedown
