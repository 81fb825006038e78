#pragma once

#include <string>

#include "results/text_table.hpp"
#include "results/verdict/finding.hpp"

// A verdict, for people and for programs.
namespace shakedown {

std::string verdict_text(const Verdict& verdict, const Fleet& fleet, const Painter& paint);
std::string verdict_json(const Verdict& verdict, const Fleet& fleet);
/// One line: "FAIL: 2 of 64 nodes failed: n[017,033]".
std::string verdict_headline(const Verdict& verdict, const Fleet& fleet);

}  // namespace shakedown
