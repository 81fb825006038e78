#include "results/import/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "results/import/row_reader.hpp"

namespace shakedown::importing {
namespace {

constexpr Count rows_to_learn_numbers_from = 10'000;
constexpr const char* benchmark_of_a_sheet = "sheet";

void require(const CsvReader& table, const RowReader& reader, Field field,
             const std::string& instead, std::string_view option) {
  if (reader.has(field) || !instead.empty()) return;
  throw table.error(fmt::format("the header has no column `{}`{}",
                                field_names()[static_cast<Count>(field)], option));
}

Repeats repeats_of(const RowReader& reader, const ImportOptions& options) {
  if (reader.is_export()) return Repeats::exported;
  return options.has_repeats ? Repeats::samples : Repeats::mistake;
}

/// Such a row would be one more node, and a typical one.
bool is_summary(std::string_view host) {
  static const std::set<std::string> labels{"average", "avg",   "max",     "maximum",    "mean",
                                            "median",  "min",   "minimum", "stddev",     "stdev",
                                            "sum",     "total", "totals",  "grand total"};
  if (host.ends_with(':')) host.remove_suffix(1);
  return labels.contains(lower_case(strip(host)));
}

bool skips_summary(const RowReader& reader, Collection& collection) {
  const std::string_view host = reader.cell(Field::host);
  if (reader.is_export() || !is_summary(host)) return false;
  collection.warn(fmt::format("the row {} is no host, and is left out", quote_field(host)));
  return true;
}

bool is_for_remarks(const std::string& heading) {
  static const std::set<std::string> names{"comment", "comments", "note",
                                           "notes",   "remark",   "remarks"};
  return names.contains(column_key(heading));
}

void read_measurements(const std::string& path, CsvReader& table, RowReader& reader,
                       const ImportOptions& options, Collection& collection) {
  for (const Count column : reader.other_columns()) {
    const std::string& name = table.header()[column];
    if (name == "step" || name == "first_sample") continue;  // /measurements has them too
    if (is_for_remarks(name)) {
      collection.warn(fmt::format("the column {} is left out", quote_field(name)));
      continue;
    }
    // It may be a misspelt `status`, or what tells two cases apart.
    throw table.error(unknown_name("column", name, field_names()) + " (--ignore leaves it out)");
  }
  require(table, reader, Field::benchmark, options.benchmark, "; add one, or give --benchmark");
  require(table, reader, Field::metric, "", "");
  require(table, reader, Field::value, "", "");
  CsvReader ahead(path);
  for (Count seen = 0; seen < rows_to_learn_numbers_from && ahead.next(); ++seen) {
    for (const Field field : {Field::value, Field::min, Field::max, Field::stddev})
      reader.numbers().learn(strip(ahead.cell(reader.column_of(field))));
  }
  Measurement row;
  while (table.next()) {
    if (skips_summary(reader, collection)) continue;
    reader.read_subject(row);
    reader.read_result(row);
    collection.add(row, table.line(), repeats_of(reader, options));
  }
}

/// A column of a sheet.
struct Column {
  enum class Holds { numbers, outcomes, remarks };

  Count index = 0;
  std::string metric;
  std::string unit;
  Holds holds = Holds::remarks;
  Better better = Better::none;
};

/// "h2d (GB/s)", "h2d [GB/s]" or "h2d GB/s".
Column column_headed(std::string heading, Count index) {
  std::ranges::replace_if(heading, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  const bool has_brackets = heading.ends_with(')') || heading.ends_with(']');
  const Count start = heading.find_last_of(has_brackets ? "([" : " _");
  if (start == std::string::npos || start == 0) return {index, heading};
  const std::string_view text = heading;
  const std::string unit =
      plain_unit(strip(text.substr(start + 1, text.size() - start - (has_brackets ? 2 : 1))));
  // In "h2d_gb_s" and "bw min", the last word is no time.
  const bool is_unit = better_of_unit(unit) && unit.size() > 1 && lower_case(unit) != "min" &&
                       lower_case(unit) != "sec";
  if (!has_brackets && !is_unit) return {index, heading};
  return {index, std::string(strip(text.substr(0, start))), unit};
}

/// A cell may bring its own unit, and must not pass for a remark.
bool is_a_reading(std::string_view cell) {
  const Count end = cell.find_last_of("0123456789") + 1;
  const std::string unit = plain_unit(strip(cell.substr(end)));
  return NumberReader::is_number(cell.substr(0, end)) &&
         (unit.empty() || unit == "%" || better_of_unit(unit));
}

/// Reads the whole sheet, to learn what each column holds.
std::vector<Column> survey(const std::string& path, RowReader& reader) {
  CsvReader table(path);
  std::vector<Column> columns;
  for (const Count index : reader.other_columns())
    columns.push_back(column_headed(table.header()[index], index));
  std::vector<Count> outcomes(columns.size());
  std::vector<Count> numbers(columns.size());
  Count rows = 0;
  while (table.next()) {
    if (is_summary(table.cell(reader.column_of(Field::host)))) continue;
    ++rows;
    for (Count i = 0; i < columns.size(); ++i) {
      const std::string_view cell = strip(table.cell(columns[i].index));
      reader.numbers().learn(cell);
      if (numbers[i] == 0 && is_a_reading(cell)) ++numbers[i];
      if (numbers[i] == 0 && status_named(cell)) ++outcomes[i];
    }
  }
  for (Count i = 0; i < columns.size(); ++i) {
    Column& column = columns[i];
    const bool has_outcomes = numbers[i] == 0 && 2 * outcomes[i] >= rows;
    if (has_outcomes || (numbers[i] == 0 && column_key(column.metric) == "status")) {
      column.holds = Column::Holds::outcomes;
    } else if (numbers[i] > 0 || !column.unit.empty()) {
      column.holds = Column::Holds::numbers;
      column.better = reader.default_better(column.metric, column.unit);
    }
  }
  return columns;
}

/// False if the cell says nothing of the node's health.
bool read_cell(std::string_view cell, const Column& column, RowReader& reader, Measurement& row) {
  row.metric = column.metric;
  row.unit = column.unit;
  row.better = column.better;
  row.message.clear();
  if (column.holds == Column::Holds::numbers) {
    reader.read_value(cell, row);
    return true;
  }
  const std::optional<Status> word = status_named(cell);
  const bool tells_of_failure = word ? is_failure(*word) : lower_case(cell).starts_with("fail");
  if (column.holds == Column::Holds::remarks && !tells_of_failure) return false;
  row.status = word.value_or(Status::error);
  row.value = row.status == Status::ok ? 1 : no_value;
  if (row.status != Status::ok) {
    row.message =
        fmt::format("its {} is {}", row.metric, cell.empty() ? "blank" : quote_field(cell));
  }
  return true;
}

void read_sheet(const std::string& path, CsvReader& table, RowReader& reader,
                const ImportOptions& options, Collection& collection) {
  const std::vector<Column> columns = survey(path, reader);
  std::set<std::string> metrics;
  for (const Column& column : columns) {
    if (column.holds == Column::Holds::remarks) {
      collection.warn(
          fmt::format("the column {} has no numbers, and is left out", quote_field(column.metric)));
    } else if (!metrics.insert(column.metric).second) {
      throw table.error("two columns give the metric " + quote_field(column.metric));
    }
  }
  Measurement row;
  while (table.next()) {
    if (skips_summary(reader, collection)) continue;
    reader.read_subject(row);
    const auto is_blank = [&](const Column& column) { return table.cell(column.index).empty(); };
    if (row.host.find(' ') != std::string::npos && std::ranges::all_of(columns, is_blank))
      throw table.error(quote_field(row.host) + " is no host's name; a remark begins with #");
    if (row.benchmark.empty()) row.benchmark = benchmark_of_a_sheet;
    for (const Column& column : columns) {
      if (read_cell(strip(table.cell(column.index)), column, reader, row))
        collection.add(row, table.line(), repeats_of(reader, options));
    }
  }
}

}  // namespace

bool read_table(const std::string& path, const ImportOptions& options, Collection& collection) {
  CsvReader table(path);
  if (table.header().empty()) return false;
  RowReader reader(table, options);
  require(table, reader, Field::host, options.host, "; add one, or give --host or --host-from");
  (reader.is_sheet() ? read_sheet : read_measurements)(path, table, reader, options, collection);
  return true;
}

}  // namespace shakedown::importing
