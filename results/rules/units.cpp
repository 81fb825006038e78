#include "results/rules/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "results/text_table.hpp"

namespace shakedown {
namespace {

/// One way to read a unit: so many of a base unit.
struct Meaning {
  std::string base;
  double factor;
};

struct Spelling {
  std::string_view text;  ///< in lower case
  std::string_view base;
  double factor;
};

/// The units that take no prefix, or one that the usual rule would misread.
constexpr auto whole_units = std::to_array<Spelling>({{"", "1", 1},
                                                      {"1", "1", 1},
                                                      {"%", "1", 0.01},
                                                      {"ns", "s", 1e-9},
                                                      {"us", "s", 1e-6},
                                                      {"usec", "s", 1e-6},
                                                      {"µs", "s", 1e-6},
                                                      {"μs", "s", 1e-6},
                                                      {"ms", "s", 1e-3},
                                                      {"msec", "s", 1e-3},
                                                      {"s", "s", 1},
                                                      {"sec", "s", 1},
                                                      {"seconds", "s", 1},
                                                      {"min", "s", 60},
                                                      {"h", "s", 3600},
                                                      {"°c", "c", 1}});

constexpr auto prefixes = std::to_array<std::pair<std::string_view, double>>({{"", 1},
                                                                              {"k", 1e3},
                                                                              {"m", 1e6},
                                                                              {"g", 1e9},
                                                                              {"t", 1e12},
                                                                              {"p", 1e15},
                                                                              {"ki", 0x1p10},
                                                                              {"mi", 0x1p20},
                                                                              {"gi", 0x1p30},
                                                                              {"ti", 0x1p40}});

constexpr double bytes_in_a_bit = 0.125;
constexpr auto bases = std::to_array<Spelling>({{"byte", "byte", 1},
                                                {"bytes", "byte", 1},
                                                {"bit", "byte", bytes_in_a_bit},
                                                {"bits", "byte", bytes_in_a_bit},
                                                {"flop", "flop", 1},
                                                {"flops", "flop", 1}});

/// What follows a prefix. `has_capitals` is of the whole unit: "Gb/s" is bits, and "gb/s" may be
/// either, so it converts to nothing.
Meaning base_of(std::string_view text, bool has_capitals) {
  const std::string lower = lower_case(text);
  if (lower == "flops") return {"flop/s", 1};
  if (lower == "bps") return base_of(std::string(text.substr(0, 1)) + "/s", has_capitals);
  const Count slash = std::min(lower.find('/'), lower.size());
  const std::string_view amount = std::string_view(lower).substr(0, slash);
  const std::string per = lower.substr(slash) == "/sec" ? "/s" : lower.substr(slash);
  if (amount == "b" && has_capitals) return {"byte" + per, text[0] == 'B' ? 1 : bytes_in_a_bit};
  const auto* known = std::ranges::find(bases, amount, &Spelling::text);
  if (known == bases.end()) return {std::string(amount) + per, 1};
  return {std::string(known->base) + per, known->factor};
}

/// Several, as a first letter need not be a prefix: TEPS, GTEPS.
std::vector<Meaning> meanings_of(std::string_view unit) {
  const std::string lower = lower_case(unit);
  if (const auto* whole = std::ranges::find(whole_units, lower, &Spelling::text);
      whole != whole_units.end()) {
    return {{std::string(whole->base), whole->factor}};
  }
  if (unit == "mW" || unit == "mJ") return {{lower.substr(1), 1e-3}};
  std::vector<Meaning> all;
  for (const auto& [prefix, factor] : prefixes) {
    if (!lower.starts_with(prefix) || lower.size() == prefix.size()) continue;
    Meaning meaning = base_of(unit.substr(prefix.size()), lower != unit);
    meaning.factor *= factor;
    // Only in these does case matter, so no other reading may be left to match.
    if (meaning.base == "byte" || meaning.base.starts_with("byte/")) return {meaning};
    if (meaning.base != "s") all.push_back(std::move(meaning));
  }
  return all;
}

bool is_pure(const std::string& unit) { return unit.empty() || unit == "1"; }

}  // namespace

Quantity parse_quantity(std::string_view text) {
  std::string plain(text);
  for (const std::string_view no_break_space : {"\u00A0", "\u202F"}) {
    if (const Count at = plain.find(no_break_space); at != std::string::npos)
      plain.replace(at, no_break_space.size(), " ");
  }
  std::string_view rest = trim(plain);
  if (rest.starts_with('+')) rest.remove_prefix(1);
  Quantity quantity;
  const auto [end, error] =
      std::from_chars(rest.data(), rest.data() + rest.size(), quantity.number);
  if (error != std::errc{} || !std::isfinite(quantity.number))
    throw UsageError(quote_field(text) + " is not a number with a unit, such as \"48 GB/s\"");
  quantity.unit = trim(rest.substr(end - rest.data()));
  const bool is_rate = quantity.unit.starts_with("1/");
  if (!is_rate && quantity.unit.find_first_of(",.'_0123456789") == 0) {
    throw UsageError(quote_field(text) +
                     " is ambiguous; write a decimal point, and nothing between thousands");
  }
  return quantity;
}

std::optional<double> conversion(std::string_view from, std::string_view to) {
  if (from == to) return 1;
  for (const Meaning& source : meanings_of(from)) {
    for (const Meaning& target : meanings_of(to)) {
      if (source.base == target.base) return source.factor / target.factor;
    }
  }
  return std::nullopt;
}

double converted(const Quantity& quantity, const std::string& unit) {
  const std::optional<double> factor = conversion(quantity.unit, unit);
  if (factor) return quantity.number * *factor;
  const std::string wanted = is_pure(unit) ? "a pure number" : "in " + printable(unit);
  if (quantity.unit.empty())
    throw UsageError(fmt::format("{} has no unit; the metric is {}", quantity.number, wanted));
  const bool hides_its_size = quantity.unit == lower_case(quantity.unit) &&
                              (quantity.unit.ends_with("b/s") || quantity.unit.ends_with("bps"));
  if (hides_its_size)
    throw UsageError(quote_field(quantity.unit) + " may be bits or bytes; write Gbit/s or GB/s");
  throw UsageError(fmt::format("the unit {} does not fit; the metric is {}",
                               quote_field(quantity.unit), wanted));
}

double parse_share(std::string_view text, std::string_view option) {
  const bool is_percent = text.ends_with('%');
  text.remove_suffix(is_percent ? 1 : 0);
  const double share = parse_real(text).value_or(0) / (is_percent ? 100 : 1);
  if (share <= 0 || share >= 1)
    throw UsageError(fmt::format("{} takes a share such as 5%", option));
  return share;
}

std::string format_quantity(double number, const std::string& unit) {
  std::string text = format_value(number);
  if (text.find('.') != std::string::npos && text.find('e') == std::string::npos) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
  }
  if (is_pure(unit)) return text;
  return text + (unit == "%" ? "" : " ") + printable(unit);
}

}  // namespace shakedown
