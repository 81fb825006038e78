#include "core/io/number_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "core/io/line_reader.hpp"

namespace shakedown {
namespace {

using Fields = std::vector<std::string_view>;

constexpr Count most_title_lines = 16;
/// The layout of a file is judged from so many of its first lines.
constexpr Count sampled_lines = most_title_lines + 8;
constexpr char blanks = ' ';
constexpr std::string_view punctuation = " \t,;|\"";
constexpr auto label_headings = std::to_array<std::string_view>(
    {"", "id", "index", "label", "class", "target", "cluster", "unnamed: 0"});
/// As programs and people write a missing number. Case matters, as "Na" is a heading.
constexpr auto missing_marks = std::to_array<std::string_view>(
    {"NA", "N/A", "n/a", "na", "n.a.", "<NA>", "NULL", "null", "None", "none", "missing", "\\N",
     "?", "-", ".", "\u2013", "\u2014"});
constexpr auto spreadsheet_errors = std::to_array<std::string_view>(
    {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"});

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}
bool is_whole(double number) { return number == std::floor(number); }

/// Full-width or Arabic ones, after any sign.
bool begins_with_other_digits(std::string_view field) {
  field.remove_prefix(std::min(field.find_first_not_of("+-."), field.size()));
  const auto begins_from = [&](std::string_view first, std::string_view last) {
    return field >= first && field.substr(0, last.size()) <= last;
  };
  // The full-width signs and point come just before the digits.
  return begins_from("\uFF0B", "\uFF19") || begins_from("\u0660", "\u0669");
}

/// "12kg", "$12" and "1,5" are faulty numbers rather than words.
bool is_word(std::string_view field) {
  return is_letter(field.front()) ||
         (std::ranges::none_of(field, is_digit) && !begins_with_other_digits(field));
}

bool stands_for_a_number(std::string_view field) {
  return std::ranges::count(missing_marks, field) + std::ranges::count(spreadsheet_errors, field) >
         0;
}

/// A row may begin with a spreadsheet's error, and must not be lost for it.
bool is_comment(std::string_view line) {
  for (const std::string_view error : spreadsheet_errors) {
    if (line.starts_with(error)) return false;
  }
  return line.starts_with('#') || line.starts_with("```");
}

/// Whether a quotation is open after the letter at this place. Only the start of a field opens one,
/// so that 12" is no trouble, or the second of two quotes, which stand for one.
bool is_quoted_after(std::string_view line, Count at, bool was_quoted) {
  if (line[at] != '"') return was_quoted;
  return !was_quoted && (at == 0 || punctuation.find(line[at - 1]) != punctuation.npos);
}

bool ends_quoted(std::string_view line, bool quoted) {
  for (Count at = line.find('"'); at != line.npos; at = line.find('"', at + 1)) {
    quoted = is_quoted_after(line, at, quoted);
  }
  return quoted;
}

/// The first of these letters that is not between quotes, or else the end.
Count find_unquoted(std::string_view line, char one, char other) {
  bool quoted = false;
  for (Count at = 0; at < line.size(); ++at) {
    quoted = is_quoted_after(line, at, quoted);
    if (!quoted && (line[at] == one || line[at] == other)) return at;
  }
  return line.size();
}

/// Empty fields at the end of the line are dropped.
void split_fields(std::string_view line, char separator, Fields& fields) {
  fields.clear();
  while (!line.empty()) {
    const Count end = find_unquoted(line, separator, separator == blanks ? '\t' : separator);
    std::string_view field = trim(line.substr(0, end));
    line.remove_prefix(std::min(end + 1, line.size()));
    if (field.empty() && separator == blanks) continue;
    if (field.size() >= 2 && field.front() == '"' && field.back() == '"') {
      field = trim(field.substr(1, field.size() - 2));
    }
    fields.push_back(field);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

/// Tabs alone keep empty fields, and blanks within words. Numbers may be set apart by both.
char separator_of(std::string_view line) {
  const auto has = [&](char letter) { return find_unquoted(line, letter, letter) < line.size(); };
  for (const char letter : {';', '|', ','}) {
    if (has(letter) && (letter != ',' || !has('\t'))) return letter;
  }
  Fields fields;
  split_fields(line, '\t', fields);
  const bool needs_blanks = std::ranges::any_of(fields, [](std::string_view field) {
    const Count blank = field.find(' ');
    return blank != field.npos && parse_number(field.substr(0, blank));
  });
  return has('\t') && !needs_blanks ? '\t' : blanks;
}

/// As pandas writes a missing value where there is one column. In a wider table it is a blank line.
bool is_lone_gap(std::string_view line) { return trim(line) == "\"\""; }

/// What a column holds.
constexpr char number = 'n';
constexpr char word = 'w';
constexpr char nothing = '-';

std::string kinds_of(const Fields& fields) {
  std::string kinds;
  for (const std::string_view field : fields) {
    kinds += field.empty() ? nothing : parse_number(field) || !is_word(field) ? number : word;
  }
  return kinds;
}

Count count_numbers(const Fields& fields) {
  return std::ranges::count_if(fields, [](auto field) { return parse_number(field).has_value(); });
}

std::string not_a_number(std::string_view field) {
  if (field.empty()) return "a number is missing";
  const bool has_comma = !is_word(field) && field.find(',') != field.npos;
  const bool has_blank = !is_word(field) && field.find_first_of(" \t") != field.npos;
  return quote_field(field) + " is not a number" +
         (has_comma   ? "; write 1234.5, with no decimal comma or thousands separator"
          : has_blank ? "; use one kind of separator, and no decimal comma or unit"
                      : "");
}

class TableReader {
 public:
  /// Reads as far as is needed to know the layout.
  TableReader(const std::string& path, const TableLimits& limits)
      : lines_(path), limits_(limits), table_{.path = path} {
    while (sample_.size() < sampled_lines) {
      const auto line = next_line();
      if (!line) break;
      sample_.emplace_back(line_number_, *line);
    }
    choose_layout();
  }

  NumberTable read(bool past_sample) && {
    Count titles = 0;
    Count gap = 0;  // the line of one that no title has followed
    for (const auto& [line, text] : sample_) {
      split_fields(text, separator_, fields_);
      if (table_.rows == 0 && fields_.empty()) {
        gap = line;
      } else if (table_.rows == 0 && titles < most_title_lines && (take_title() || take_size())) {
        ++titles;
        gap = 0;
      } else {
        if (gap > 0) throw InputError(table_.path, gap, not_a_number(""));
        add_row(line);
      }
    }
    while (const auto text = past_sample ? next_line() : std::nullopt) {
      split_fields(*text, separator_, fields_);
      add_row(line_number_);
    }
    if (table_.rows == 0) throw lines_.error("the file holds no rows of numbers");
    find_labels();
    return std::move(table_);
  }

 private:
  std::optional<std::string_view> next_line() {
    while (const auto line = lines_.next()) {
      const std::string_view text = trim(*line);
      if (text.starts_with("%%")) throw lines_.error("this is a Matrix Market file, not a table");
      line_number_ = lines_.line_number();
      if (is_comment(text)) continue;
      const std::string_view whole = ends_quoted(*line, false) ? join_quotation(*line) : *line;
      if (is_lone_gap(whole) && kinds_.size() <= 1) return whole;
      if (trim(whole).find_first_not_of(punctuation) != whole.npos) return whole;
    }
    return std::nullopt;
  }

  /// With blanks in place of its line breaks.
  std::string_view join_quotation(std::string_view first) {
    joined_ = first;
    for (bool quoted = true; quoted;) {
      const auto line = lines_.next();
      if (!line || joined_.size() > LineReader::longest_line) {
        throw InputError(table_.path, line_number_, "a quote on this line is never closed");
      }
      joined_.append(" ").append(*line);
      quoted = ends_quoted(*line, true);
    }
    return joined_;
  }

  /// The layout that accounts for the most numbers wins, so that a title or a faulty row cannot.
  void choose_layout() {
    std::map<std::pair<char, std::string>, Count> numbers_by_layout;
    Count most = 0;
    for (const auto& [line, text] : sample_) {
      const char separator = separator_of(text);
      split_fields(text, separator, fields_);
      const std::string kinds = kinds_of(fields_);
      Count& numbers = numbers_by_layout[{separator, kinds}];
      numbers += count_numbers(fields_);
      if (numbers == 0 || numbers < most) continue;
      most = numbers;
      separator_ = separator;
      kinds_ = kinds;
    }
    if (most == 0) refuse_text();
    table_.columns = std::ranges::count(kinds_, number);
    is_named_label_.resize(kinds_.size());
    if (kinds_.size() > 1)
      std::erase_if(sample_, [](const auto& line) { return is_lone_gap(line.second); });
  }

  [[noreturn]] void refuse_text() {
    if (sample_.empty()) throw lines_.error("the file holds no rows of numbers");
    const auto& [line, text] = sample_.back();
    split_fields(text, separator_of(text), fields_);
    throw InputError(
        table_.path, line,
        "found no rows of numbers: " + not_a_number(fields_.empty() ? "" : fields_[0]));
  }

  /// A line that is mostly numbers, or marks of missing ones, is a faulty row, and must not be
  /// passed over as a title.
  bool take_title() {
    std::string kinds = kinds_of(fields_);
    const bool is_as_wide = kinds.size() == kinds_.size();
    const auto is_no_unit = [](std::string_view field) { return field.empty() || field == "-"; };
    const bool is_units = fields_.size() > 1 && std::ranges::all_of(fields_, is_no_unit);
    for (Count i = 0; is_as_wide && !is_units && i < kinds.size(); ++i) {
      if (kinds_[i] == number && stands_for_a_number(fields_[i])) kinds[i] = number;
    }
    const Count numbers = count_numbers(fields_);
    const Count words = std::ranges::count(kinds, word);
    const bool is_nearly_a_row =
        is_as_wide && differences_from_a_row(kinds) <= (numbers > 0 ? 1U : 0U);
    const bool is_mostly_words = words > numbers || (words > 0 && 2 * numbers < table_.columns) ||
                                 (numbers == 0 && !is_as_wide);
    const bool is_title = (is_mostly_words && !is_nearly_a_row) || numbers_its_columns();
    if (!is_title || !is_as_wide) return is_title;
    table_.has_header = true;
    for (Count i = 0; i < fields_.size(); ++i) {
      if (fields_[i].empty() && (i > 0 || std::ranges::count(kinds, nothing) > 1)) continue;
      if (std::ranges::count(label_headings, lower_case(fields_[i])) > 0) is_named_label_[i] = true;
    }
    return true;
  }

  Count differences_from_a_row(const std::string& kinds) const {
    Count places = 0;
    for (Count i = 0; i < kinds.size(); ++i) places += kinds[i] != kinds_[i] ? 1 : 0;
    return places;
  }

  /// As pandas heads a table that has no names: ",0,1,2".
  bool numbers_its_columns() const {
    if (fields_.size() < 2 || !fields_[0].empty() || kinds_[0] == nothing) return false;
    for (Count i = 1; i < fields_.size(); ++i) {
      if (fields_[i] != std::to_string(i - 1)) return false;
    }
    return true;
  }

  bool take_size() {
    if (!limits_.size_line || !table_.stated_size.empty()) return false;
    if (fields_.empty() || fields_.size() > 2 || fields_.size() >= table_.columns) return false;
    std::vector<Count> size;
    for (const std::string_view field : fields_) {
      const double value = parse_number(field).value_or(0);
      if (value < 1 || value > 0x1p53 || !is_whole(value)) return false;
      size.push_back(static_cast<Count>(value));
    }
    table_.stated_size = size;
    return true;
  }

  void add_row(Count line) {
    const auto error = [&](const std::string& cause) {
      return InputError(table_.path, line, cause);
    };
    const auto check_limit = [&](Count size, Count most, const char* what) {
      if (size > most) throw error(fmt::format("the table passes the limit of {} {}", most, what));
    };
    check_limit(table_.columns, limits_.columns, "columns");
    check_limit(table_.rows + 1, limits_.rows, "rows");
    check_limit(table_.values.size() + table_.columns, limits_.numbers, "numbers");
    if (fields_.empty()) throw error(not_a_number(""));
    if (fields_.size() != kinds_.size()) {
      throw error(fmt::format("this line has {} fields, but others have {}{}", fields_.size(),
                              kinds_.size(),
                              separator_ == ',' && fields_.size() > kinds_.size()
                                  ? "; a number must have no decimal comma or thousands separator"
                                  : ""));
    }
    for (Count i = 0; i < fields_.size(); ++i) {
      const std::string fault = add_field(fields_[i], kinds_[i]);
      if (!fault.empty()) throw error(fmt::format("column {}: {}", i + 1, fault));
    }
    table_.lines.push_back(line);
    ++table_.rows;
  }

  /// Gives its fault, if it has one.
  std::string add_field(std::string_view field, char kind) {
    const std::optional<double> value = parse_number(field);
    if (kind != number) {
      if (value) return quote_field(field) + " is a number, but other lines have none there";
      return lower_case(field) == "total" ? "this is a row of totals; remove it" : "";
    }
    if (!value) return not_a_number(field);
    if (!(std::abs(*value) <= limits_.magnitude)) {
      return fmt::format("{0} is not between -{1:g} and {1:g}", quote_field(field),
                         limits_.magnitude);
    }
    table_.values.push_back(*value);
    return {};
  }

  /// In a short CSV file, 1, 2, 3 may well be data.
  bool begins_with_ids() const {
    constexpr Count telling_rows = 8;
    const bool is_rodinias = separator_ == blanks || separator_ == '\t';
    const double first = table_.at(0, 0);
    bool counts = first == 0 || first == 1;
    bool repeats = is_whole(first) && is_rodinias;
    for (Count row = 1; row < table_.rows; ++row) {
      counts = counts && table_.at(row, 0) == first + static_cast<double>(row);
      repeats = repeats && table_.at(row, 0) == first;
    }
    return kinds_[0] != word && (counts || repeats) && (is_rodinias || table_.rows >= telling_rows);
  }

  void find_labels() {
    for (Count i = 0, column = 0; i < kinds_.size(); ++i) {
      if (kinds_[i] != number) continue;
      if (is_named_label_[i] || (column == 0 && begins_with_ids())) {
        table_.label_columns.push_back(column);
      }
      ++column;
    }
    if (table_.label_columns.size() == table_.columns) table_.label_columns.clear();
  }

  LineReader lines_;
  Count line_number_ = 0;  ///< at which the last row or title began
  std::string joined_;
  TableLimits limits_;
  NumberTable table_;
  std::vector<std::pair<Count, std::string>> sample_;
  char separator_ = blanks;
  std::string kinds_;  ///< of each field of a row
  std::vector<bool> is_named_label_;
  Fields fields_;
};

}  // namespace

void NumberTable::remove_columns(std::vector<Count> unwanted) {
  std::ranges::sort(unwanted);
  Count kept = 0;
  for (Count i = 0; i < values.size(); ++i) {
    if (!std::ranges::binary_search(unwanted, i % columns)) values[kept++] = values[i];
  }
  values.resize(kept);
  columns = kept / rows;
  label_columns.clear();
}

NumberTable read_number_table(const std::string& path, const TableLimits& limits) {
  return TableReader(path, limits).read(true);
}

std::optional<NumberTable> sample_number_table(const std::string& path, const TableLimits& limits) {
  try {
    return TableReader(path, limits).read(false);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool looks_like_number_table(const std::string& path) {
  try {
    const TableReader reader(path, {});
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace shakedown
