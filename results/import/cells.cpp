#include "results/import/cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/enum_names.hpp"
#include "core/base/text.hpp"
#include "core/io/fields.hpp"

namespace shakedown::importing {
namespace {

constexpr std::string_view no_break_space = "\xC2\xA0";
constexpr std::string_view minus_sign = "\xE2\x88\x92";
constexpr Count digits_in_a_group = 3;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// The length of the mark between thousands that opens `text`, or 0.
Count group_mark_length(std::string_view text, char decimal_mark) {
  constexpr auto marks = std::to_array<std::string_view>(
      {",", ".", " ", "'", no_break_space, "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99"});
  for (const std::string_view mark : marks) {
    if (mark.front() != decimal_mark && text.starts_with(mark)) return mark.size();
  }
  return 0;
}

/// The number, if the cell is one where that is the decimal mark.
std::optional<double> read_with(std::string_view cell, char decimal_mark) {
  std::string plain;
  const auto take_digits = [&] {
    const Count count = std::ranges::find_if_not(cell, is_digit) - cell.begin();
    plain += cell.substr(0, count);
    cell.remove_prefix(count);
    return count;
  };
  if (cell.starts_with('\'')) cell.remove_prefix(1);
  if (cell.starts_with(minus_sign) || cell.starts_with('-')) {
    plain = "-";
    cell.remove_prefix(cell.front() == '-' ? 1 : minus_sign.size());
  }
  const bool has_leading_zero = cell.starts_with('0');
  const Count leading = take_digits();
  if (leading > 0 && leading <= digits_in_a_group && !has_leading_zero) {
    while (const Count length = group_mark_length(cell, decimal_mark)) {
      cell.remove_prefix(length);
      if (take_digits() != digits_in_a_group) return std::nullopt;
    }
  }
  for (const char letter : cell) {
    if (letter == (decimal_mark == '.' ? ',' : '.')) return std::nullopt;
    plain += letter == decimal_mark ? '.' : letter;
  }
  return parse_number(plain);
}

}  // namespace

std::string_view strip(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty()) {
    if (is_blank(text.front())) {
      text.remove_prefix(1);
    } else if (is_blank(text.back())) {
      text.remove_suffix(1);
    } else if (text.starts_with(no_break_space)) {
      text.remove_prefix(no_break_space.size());
    } else if (text.ends_with(no_break_space)) {
      text.remove_suffix(no_break_space.size());
    } else {
      break;
    }
  }
  return text;
}

std::optional<Status> status_named(std::string_view cell) {
  const std::string word = lower_case(cell);
  if (const auto ours = enum_named<Status>(word)) return ours;
  if (is_among(word, {"pass", "passed", "success", "good"})) return Status::ok;
  if (is_among(word, {"fail", "failed", "failure", "faulty", "err", "bad", "down", "dead"}))
    return Status::error;
  if (is_among(word, {"timed out", "hung"})) return Status::timeout;
  if (word == "crash") return Status::crashed;
  if (word == "skip") return Status::skipped;
  return std::nullopt;
}

bool is_placeholder(std::string_view cell) {
  return cell.empty() || cell.starts_with('#') ||
         is_among(lower_case(cell),
                  {"n/a", "n.a.", "na", "<na>", "[n/a]", "null", "none", "missing", "tbd", "?", "-",
                   "--", "\xE2\x80\x93", "\xE2\x80\x94"});
}

std::optional<int> parse_index(std::string_view cell) {
  constexpr int most = 1'000'000'000;
  constexpr std::string_view prefix = "gpu";
  if (cell.size() > prefix.size() && lower_case(cell.substr(0, prefix.size())) == prefix)
    cell = strip(cell.substr(prefix.size()));
  int index = 0;
  const char* const end = cell.data() + cell.size();
  const auto [rest, error] = std::from_chars(cell.data(), end, index);
  const bool is_whole = is_among({rest, end}, {"", ".0", ",0", ".00", ",00"});
  if (error != std::errc{} || !is_whole || index < -1 || index > most) return std::nullopt;
  return index;
}

std::string plain_unit(std::string_view unit) {
  // The micro sign, the Greek letter in both cases, and the micro sign of Windows-1252.
  for (const std::string_view micro : {"\xC2\xB5", "\xCE\xBC", "\xCE\x9C", "\xB5"}) {
    if (unit.starts_with(micro)) return "u" + std::string(unit.substr(micro.size()));
  }
  return std::string(unit);
}

std::optional<Better> better_of_unit(std::string_view unit) {
  const auto is_time = [](std::string_view word) {
    return is_among(strip(word), {"ns", "us", "ms", "s", "nsec", "usec", "msec", "sec", "secs",
                                  "second", "seconds", "milliseconds", "microseconds",
                                  "nanoseconds", "min", "minutes", "h", "hour", "hours"});
  };
  const std::string lower = lower_case(unit);
  const Count slash = lower.find('/');
  const bool is_a_time = is_time(std::string_view(lower).substr(0, slash));
  if (slash != std::string::npos) {
    const std::string_view below = std::string_view(lower).substr(slash + 1);
    const bool is_a_rate = is_time(below.substr(0, below.find('/')));
    if (is_a_time == is_a_rate) return std::nullopt;
    // Errors a second are not a speed.
    if (lower.starts_with("err") || lower.starts_with("retr")) return std::nullopt;
    return is_a_rate ? Better::higher : Better::lower;
  }
  if (is_a_time) return Better::lower;
  const bool is_a_rate = lower.ends_with("flops") || lower.ends_with("bps") ||
                         is_among(lower, {"gops", "tops", "iops", "fps", "teps", "mteps", "gteps"});
  return is_a_rate ? std::optional(Better::higher) : std::nullopt;
}

NumberReader::NumberReader(char decimal_mark) : decimal_mark_(decimal_mark) {}

bool NumberReader::is_number(std::string_view cell) {
  return parse_number(cell) || read_with(cell, '.') || read_with(cell, ',');
}

void NumberReader::learn(std::string_view cell) {
  const bool has_point = cell.find('.') != std::string_view::npos;
  const bool has_comma = cell.find(',') != std::string_view::npos;
  if (!has_comma && (!has_point || (point_.as_decimal && parse_number(cell)))) return;
  const bool by_point = read_with(cell, '.').has_value();
  if (by_point == read_with(cell, ',').has_value()) return;
  if (has_point) (by_point ? point_.as_decimal : point_.for_thousands) = true;
  if (has_comma) (by_point ? comma_.for_thousands : comma_.as_decimal) = true;
}

std::optional<double> NumberReader::read(std::string_view cell) const {
  const bool point_is_in_doubt = comma_.as_decimal || point_.for_thousands;
  if (decimal_mark_ == '.' || (decimal_mark_ == 0 && !point_is_in_doubt)) {
    if (const auto plain = parse_number(cell)) return plain;
  }
  if (decimal_mark_ != 0) return read_with(cell, decimal_mark_);
  const std::optional<double> by_point = read_with(cell, '.');
  const std::optional<double> by_comma = read_with(cell, ',');
  if (!by_point || !by_comma) return by_point ? by_point : by_comma;
  if (cell.find_first_of(".,") == std::string_view::npos) return by_point;
  const bool has_comma = cell.find(',') != std::string_view::npos;
  const Usage& usage = has_comma ? comma_ : point_;
  if (usage.as_decimal == usage.for_thousands) {
    throw UsageError(fmt::format("{} may be {} or {}; give --decimal point or --decimal comma",
                                 quote_field(cell), *by_point, *by_comma));
  }
  return has_comma == usage.as_decimal ? by_comma : by_point;
}

}  // namespace shakedown::importing
