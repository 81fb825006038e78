#include "results/import/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/text.hpp"
#include "results/export.hpp"
#include "results/import/cells.hpp"
#include "results/import/log.hpp"

namespace shakedown::importing {
namespace {

constexpr Count most_lines_above_header = 100;
constexpr Count most_columns = 16384;  // as in a spreadsheet
constexpr std::string_view opening_curly = "\xE2\x80\x9C";
constexpr std::string_view closing_curly = "\xE2\x80\x9D";

/// Undoes csv_text's guard against formulas.
void drop_apostrophe(std::string& cell) {
  if (cell.size() > 1 && cell[0] == '\'' && formula_starts.find(cell[1]) != std::string_view::npos)
    cell.erase(0, 1);
}

}  // namespace

std::string column_key(std::string_view heading) {
  static const std::map<std::string, std::string> synonyms{
      {"hostname", "host"},     {"host_name", "host"},        {"node", "host"},
      {"nodename", "host"},     {"node_name", "host"},        {"gpu", "device"},
      {"gpu_index", "device"},  {"gpu_id", "device"},         {"device_id", "device"},
      {"model", "device_name"}, {"gpu_model", "device_name"}, {"gpu_name", "device_name"},
      {"units", "unit"},        {"parameters", "params"},     {"peer", "peer_host"}};
  heading = strip(heading);
  if (heading.starts_with('#')) heading = strip(heading.substr(1));
  std::string key = lower_case(heading);
  std::ranges::replace_if(key, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  const auto synonym = synonyms.find(key);
  return synonym == synonyms.end() ? key : synonym->second;
}

CsvReader::CsvReader(const std::string& path) : source_(path) {
  while (source_.line_number() < most_lines_above_header) {
    // A copy, as a header with a line break in a cell reads on.
    const std::string line(source_.next_line());
    if (line.empty() || opens_log(line)) return;
    line_ = source_.line_number();
    for (const char separator : {',', ';', '\t', '|'}) {
      separator_ = separator;
      const Split outcome = split(line, false);
      if (!is_header()) continue;
      if (outcome != Split::whole && split(line, true) != Split::whole)
        throw error("a quote in the header is misplaced or never closed");
      for (Count column = 0; column < size_; ++column) header_.emplace_back(strip(cells_[column]));
      return;
    }
  }
}

CsvReader::Split CsvReader::take_quoted(std::string_view& line, std::string& cell,
                                        bool may_continue) {
  const std::string_view closing = line.front() == '"' ? "\"" : closing_curly;
  line.remove_prefix(closing.size());
  cell.clear();
  while (true) {
    const Count quote = line.find(closing);
    cell += line.substr(0, quote);
    if (quote == std::string_view::npos) {
      if (!may_continue || cell.size() > longest_line) return Split::open_quote;
      line = source_.next_line();
      if (line.empty()) return Split::open_quote;
      continue;
    }
    line.remove_prefix(quote + closing.size());
    if (!line.starts_with(closing)) break;
    cell += closing;
    line.remove_prefix(closing.size());
  }
  return strip(line.substr(0, line.find(separator_))).empty() ? Split::whole
                                                              : Split::text_after_quote;
}

CsvReader::Split CsvReader::split(std::string_view line, bool may_continue) {
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  for (size_ = 0;;) {
    if (size_ == most_columns) throw error(fmt::format("it has over {} columns", most_columns));
    if (size_ == cells_.size()) cells_.emplace_back();
    std::string& cell = cells_[size_++];
    while (line.starts_with(' ')) line.remove_prefix(1);
    const bool is_quoted = line.starts_with('"') || line.starts_with(opening_curly);
    if (is_quoted) {
      if (const Split outcome = take_quoted(line, cell, may_continue); outcome != Split::whole)
        return outcome;
    }
    const Count end = line.find(separator_);
    if (!is_quoted) cell = strip(line.substr(0, end));
    drop_apostrophe(cell);
    if (end == std::string_view::npos) return Split::whole;
    line.remove_prefix(end + 1);
  }
}

bool CsvReader::is_header() const {
  Count named = 0;
  bool has_key = false;
  for (Count column = 0; column < size_; ++column) {
    const std::string key = column_key(cells_[column]);
    named += key.empty() ? 0 : 1;
    has_key = has_key || key == "host" || key == "metric" || key == "value";
  }
  return has_key && named > 1;
}

bool CsvReader::is_filler() const {
  const auto first = cells_.begin();
  const auto last = first + static_cast<std::ptrdiff_t>(size_);
  const auto is_rule = [](const std::string& cell) {
    return cell.find_first_not_of("-=:` ") == std::string::npos;
  };
  return std::all_of(first + (first->starts_with('#') ? 1 : 0), last, is_rule) ||
         std::equal(first, last, header_.begin(), header_.end());
}

bool CsvReader::next() {
  do {
    const std::string_view line = source_.next_line();
    if (line.empty()) return false;
    line_ = source_.line_number();
    if (line.find('\0') != std::string_view::npos) throw error("this is not text");
    const Split outcome = split(line, true);
    if (outcome == Split::open_quote) throw error("a quote is never closed");
    if (outcome == Split::text_after_quote)
      throw error("text follows a closing quote; a quote inside quotes is written twice");
  } while (is_filler());
  for (Count column = header_.size(); column < size_; ++column) {
    if (cells_[column].empty()) continue;
    throw error(fmt::format("the row has {} cells and the header {}; a cell with '{}' needs quotes",
                            size_, header_.size(), separator_));
  }
  return true;
}

}  // namespace shakedown::importing
