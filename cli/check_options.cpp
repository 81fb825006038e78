#include "cli/check_options.hpp"

#include "cli/guide.hpp"
#include "core/base/text.hpp"

namespace shakedown::cli {
namespace {

double parse_least_effect(const std::string& text) {
  const bool is_percent = text.ends_with('%');
  const double number =
      parse_real(trim(text.substr(0, text.size() - (is_percent ? 1 : 0)))).value_or(-1);
  const double fraction = is_percent ? number / 100 : number;
  if (fraction <= 0 || (!is_percent && fraction >= 1))
    throw UsageError("--least-effect takes a share such as 5%");
  return fraction;
}

}  // namespace

std::vector<Option> check_options() {
  return {{"--baseline", "FILE.toml", "Floors and ceilings, as 'shakedown baseline' writes them"},
          {"--contract", "FILE.toml", "Clauses that every node must meet"},
          {"--least-effect", "PERCENT", "No smaller difference from peers counts (default: 5%)"}};
}

Criteria read_criteria(const Arguments& arguments) {
  Criteria criteria{builtin_guide()};
  if (arguments.has("--least-effect"))
    criteria.least_effect = parse_least_effect(arguments.value("--least-effect"));
  if (arguments.has("--baseline")) criteria.baseline = read_baseline(arguments.value("--baseline"));
  if (arguments.has("--contract")) criteria.contract = read_contract(arguments.value("--contract"));
  return criteria;
}

}  // namespace shakedown::cli
