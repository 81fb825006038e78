#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

namespace shakedown {

/// These stream a results file, and its journal if it has one, in constant memory.
/// CSV has no way to say that cases are missing, so export_csv gives whether none is.
bool export_csv(const std::string& path, std::ostream& out);
void export_json(const std::string& path, std::ostream& out);

inline constexpr std::string_view formula_starts = "=+-@\t\r'";

/// Quoted as RFC 4180 asks. Text that a spreadsheet would run as a formula gets an apostrophe
/// before it, and so does text that starts with one, so that dropping it gives the text back.
std::string csv_text(const std::string& text);

}  // namespace shakedown
