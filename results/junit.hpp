#pragma once

#include <iosfwd>
#include <string>

#include "results/verdict/finding.hpp"

// JUnit's XML, for Jenkins and GitLab. Both show a skip as green, so whatever is missing or
// inconclusive is an error.
namespace shakedown {

/// A test case for each case and place. No speed is judged.
void write_junit(const Fleet& fleet, std::ostream& out);

/// A test case for each host, and for each finding about a link or the fleet.
std::string verdict_junit(const Verdict& verdict, const Fleet& fleet);

}  // namespace shakedown
