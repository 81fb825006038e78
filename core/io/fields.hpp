#pragma once

#include <optional>
#include <string>
#include <string_view>

// Numbers in the lines of users' files.
namespace shakedown {

/// Takes the first field off `line`; empty if there is none. Blanks, tabs, commas and semicolons
/// separate fields, and double quotes around one are dropped.
std::string_view take_field(std::string_view& line);

/// As C and Fortran write them: "+1", ".45", "1e-3", "1D-3", "inf", "nan". Not a decimal comma.
std::optional<double> parse_number(std::string_view field);

/// A field in quotes, shortened and made safe for a message.
std::string quote_field(std::string_view field);

}  // namespace shakedown
