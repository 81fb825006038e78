#include "core/io/fields.hpp"

#include <algorithm>
#include <charconv>

#include "core/base/text.hpp"

namespace shakedown {

std::string_view take_field(std::string_view& line) {
  const auto separates = [](char c) { return c == ' ' || c == '\t' || c == ',' || c == ';'; };
  const auto* const first = std::ranges::find_if_not(line, separates);
  const auto* const last = std::find_if(first, line.end(), separates);
  const std::string_view field(first, last);
  line = {last, line.end()};
  const bool quoted = field.size() > 2 && field.front() == '"' && field.back() == '"';
  return quoted ? field.substr(1, field.size() - 2) : field;
}

std::optional<double> parse_number(std::string_view field) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  const char* const end = field.data() + field.size();
  double value = 0;
  const auto [rest, error] = std::from_chars(field.data(), end, value);
  if (error != std::errc{}) return std::nullopt;
  if (rest == end) return value;
  if (*rest != 'D' && *rest != 'd') return std::nullopt;
  std::string with_e(field);
  with_e[rest - field.data()] = 'e';
  return parse_number(with_e);
}

std::string quote_field(std::string_view field) {
  constexpr std::size_t longest = 40;
  return "'" + printable(field.substr(0, longest)) + (field.size() > longest ? "...'" : "'");
}

}  // namespace shakedown
