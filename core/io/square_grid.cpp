#include "core/io/square_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "core/io/line_reader.hpp"

namespace shakedown {
namespace {

constexpr Count most_title_lines = 16;
constexpr const char* decimal_comma = "a comma here may be a decimal comma; write 1.5, not 1,5";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

bool has_comma_between_digits(std::string_view line) {
  for (Count at = line.find(',', 1); at < line.size() - 1; at = line.find(',', at + 1)) {
    if (is_digit(line[at - 1]) && is_digit(line[at + 1])) return true;
  }
  return false;
}

/// The lines of a file that hold numbers.
class NumberLines {
 public:
  explicit NumberLines(const std::string& path) : lines_(path) {}

  /// False at the end of the file.
  bool next() {
    while (const auto line = lines_.next()) {
      text_ = trim(*line);
      ends_in_empty_field_ = line->find_last_of("\t,;") == line->size() - 1;
      if (text_.starts_with("%%")) throw error("this is a Matrix Market file, not a grid");
      if (text_.starts_with('#')) continue;
      const std::string_view stray = parse();
      if (stray.empty() && numbers_.empty()) continue;
      if (!stray.empty() && is_title(stray)) {
        last_title_ = lines_.line_number();
        continue;
      }
      // Where something else separates or quotes the fields, a comma is part of one.
      if (has_comma_between_digits(text_) && text_.find_first_of(" \t;\"") != text_.npos) {
        throw error(decimal_comma);
      }
      if (!stray.empty()) throw error(quote_field(stray) + " is not a number");
      past_title_ = true;
      return true;
    }
    return false;
  }

  const std::vector<double>& numbers() const { return numbers_; }
  /// As in "323,5", which may be one number or two.
  bool may_have_decimal_comma() const {
    return has_comma_between_digits(text_) && text_.find('.') == text_.npos;
  }
  bool ends_in_empty_field() const { return ends_in_empty_field_; }
  InputError error(const std::string& cause) const { return lines_.error(cause); }
  /// For too few numbers, as what looked like a title may have been a faulty first row.
  InputError shortage(const std::string& cause) const {
    if (titles_ == 0) return error(cause);
    return error(fmt::format("{} (line {} is not all numbers, and was taken for a title)", cause,
                             last_title_));
  }

 private:
  /// Gives the first field that is not a number, if there is one.
  std::string_view parse() {
    numbers_.clear();
    std::string_view rest = text_;
    for (auto field = take_field(rest); !field.empty(); field = take_field(rest)) {
      const auto number = parse_number(field);
      if (!number) return field;
      numbers_.push_back(*number);
    }
    return {};
  }

  /// A field such as "323.5K" is a faulty number rather than a word.
  bool is_title(std::string_view stray) {
    if (past_title_ || is_digit(stray.front())) return false;
    const bool has_words = std::ranges::any_of(text_, is_letter);
    return (has_words || std::ranges::none_of(text_, is_digit)) && ++titles_ <= most_title_lines;
  }

  LineReader lines_;
  std::string_view text_;
  std::vector<double> numbers_;
  Count titles_ = 0;
  Count last_title_ = 0;
  bool past_title_ = false;
  bool ends_in_empty_field_ = false;
};

/// The numbers of a file, gathered until it is clear how they are laid out.
class Table {
 public:
  explicit Table(const GridLimits& limits) : limits_(limits) {}

  void add(const NumberLines& line) {
    const std::vector<double>& numbers = line.numbers();
    if (rows_ == 0) columns_ = numbers.size();
    commas_may_be_decimal_ = commas_may_be_decimal_ && line.may_have_decimal_comma();
    if (numbers.size() != columns_) {
      throw line.error(fmt::format("this line has {} numbers, but those before it have {}{}",
                                   numbers.size(), columns_,
                                   line.may_have_decimal_comma() ? hint() : ""));
    }
    for (const double number : numbers) {
      if (std::abs(number) <= limits_.magnitude) continue;
      throw line.error(fmt::format("{0} is not between -{1} and {1}", number, limits_.magnitude));
    }
    const double first_index = rows_ > 0 ? values_.front() : numbers[0] == 1 ? 1 : 0;
    const bool counts_up = numbers[0] == first_index + static_cast<double>(rows_);
    indexed_ = indexed_ && counts_up && columns_ == 2;
    only_indices_ = only_indices_ && counts_up && columns_ == 1 && line.ends_in_empty_field();
    ++rows_;
    check_extent(line);
    values_.insert(values_.end(), numbers.begin(), numbers.end());
  }

  /// Only two lines of two could be either rows or indexed, and two values make no square.
  SquareGrid finish(const NumberLines& end) && {
    if (rows_ == 0) throw end.shortage("the file holds no numbers");
    if (only_indices_) throw end.error("every line has an index but no value after it");
    if (rows_ == columns_) return {rows_, std::move(values_)};
    if (commas_may_be_decimal_ && columns_ == 2) throw end.error(decimal_comma);
    if (indexed_) {
      for (Count i = 0; i < rows_; ++i) values_[i] = values_[2 * i + 1];
      values_.resize(rows_);
    } else if (rows_ > 1 && columns_ > 1) {
      throw end.shortage(
          fmt::format("{} rows of {} numbers are not a square grid", rows_, columns_));
    }
    const auto side = static_cast<Count>(std::lround(std::sqrt(values_.size())));
    if (side * side != values_.size()) {
      throw end.shortage(fmt::format("{} numbers do not make a square grid; {} x {} takes {}",
                                     values_.size(), side, side, side * side));
    }
    return {side, std::move(values_)};
  }

 private:
  static std::string hint() { return std::string("; ") + decimal_comma; }

  void check_extent(const NumberLines& line) const {
    const bool in_rows = rows_ > 1 && columns_ > 1 && !indexed_;
    const Count cells = in_rows ? columns_ * columns_ : indexed_ ? rows_ : rows_ * columns_;
    if (cells > limits_.side * limits_.side) {
      throw line.error(fmt::format("the grid is larger than the limit of {0} x {0}", limits_.side));
    }
    if (!in_rows || rows_ <= columns_) return;
    if (columns_ > 2) {
      throw line.error(
          fmt::format("more than {0} rows of {0} numbers are not a square grid", columns_));
    }
    throw line.error(commas_may_be_decimal_ ? decimal_comma
                                            : "of two numbers on each line, the first must be an "
                                              "index that counts up from 0 or 1");
  }

  GridLimits limits_;
  HostVector<double> values_;
  Count rows_ = 0;
  Count columns_ = 0;
  bool indexed_ = true;
  bool only_indices_ = true;
  bool commas_may_be_decimal_ = true;
};

}  // namespace

SquareGrid read_square_grid(const std::string& path, const GridLimits& limits) {
  NumberLines lines(path);
  Table table(limits);
  while (lines.next()) table.add(lines);
  return std::move(table).finish(lines);
}

bool looks_like_grid(const std::string& path) {
  constexpr Count sampled_lines = 128;
  constexpr GridLimits widest{.side = LineReader::longest_line, .magnitude = HUGE_VAL};
  try {
    NumberLines lines(path);
    Table table(widest);
    for (Count line = 0; line < sampled_lines; ++line) {
      if (!lines.next()) return std::move(table).finish(lines).side > 0;
      table.add(lines);
    }
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace shakedown
