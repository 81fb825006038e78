#pragma once

#include <string>

#include "results/compare/backends.hpp"
#include "results/compare/compare.hpp"
#include "results/text_table.hpp"

// Comparisons, for people and for programs.
namespace shakedown {

std::string comparison_text(const Comparison& comparison, const Fleet& now, const Painter& paint);
std::string comparison_json(const Comparison& comparison, const Fleet& now);

std::string ratios_text(const BackendRatios& ratios);
std::string ratios_json(const BackendRatios& ratios);

}  // namespace shakedown
