#pragma once

#include <array>

#include "results/import/cells.hpp"
#include "results/import/csv.hpp"
#include "results/import/import.hpp"

namespace shakedown::importing {

/// The fields of a Measurement, in their order.
enum class Field {
  run,
  attempt,
  backend,
  benchmark,
  params,
  metric,
  unit,
  better,
  scope,
  rank,
  host,
  device,
  device_name,
  peer_rank,
  peer_host,
  peer_device,
  link,
  status,
  message,
  value,
  min,
  max,
  stddev,
  count
};
inline constexpr Count field_count = static_cast<Count>(Field::count) + 1;
std::vector<std::string> field_names();

/// Makes measurements of the current row of a table. Every failure is an InputError.
class RowReader {
 public:
  /// Finds our columns in the table's header.
  RowReader(const CsvReader& table, const ImportOptions& options);

  bool has(Field field) const { return column_of(field) != absent; }
  Count column_of(Field field) const { return columns_[static_cast<Count>(field)]; }
  std::string_view cell(Field field) const { return table_.cell(column_of(field)); }
  /// It has no column `metric` or `value`.
  bool is_sheet() const { return is_sheet_; }
  /// It has all our columns, so its cells are taken as they are.
  bool is_export() const { return is_export_; }
  /// The columns that are neither ours nor ignored.
  const std::vector<Count>& other_columns() const { return others_; }
  NumberReader& numbers() { return numbers_; }

  /// The run, the case and the place.
  void read_subject(Measurement& row);
  /// The rest, in a table that is not a sheet.
  void read_result(Measurement& row);
  /// Sets the status, the value and the message by a cell that should hold a number.
  void read_value(std::string_view cell, Measurement& row);
  /// By the options or the unit.
  Better default_better(const std::string& metric, const std::string& unit) const;

 private:
  static constexpr Count absent = -1;

  void read_text(Field field, std::string& text, const std::string& otherwise = "") const;
  int read_index(Field field, int otherwise) const;
  template <typename Enum>
  std::optional<Enum> read_name(Field field) const;
  std::optional<double> read_number(std::string_view cell, std::string_view unit) const;
  double read_statistic(Field field, std::string_view unit) const;
  void read_params(std::string& params);
  void settle_place(Measurement& row) const;
  std::optional<Better> side_of(const std::string& unit);

  const CsvReader& table_;
  const ImportOptions& options_;
  std::array<Count, field_count> columns_{};
  std::vector<Count> others_;
  std::vector<Count> unnamed_;
  bool is_sheet_ = true;
  bool is_export_ = false;
  NumberReader numbers_;
  std::string last_params_, canonical_params_;
  std::string last_unit_;
  std::optional<Better> side_of_last_unit_;
};

}  // namespace shakedown::importing
