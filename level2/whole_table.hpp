#pragma once

#include <fmt/format.h>

#include <cmath>

#include "core/io/number_table.hpp"

namespace shakedown {

struct WholeTable {
  NumberTable numbers;
  bool had_ids = false;  ///< in a first column, which was left out
};

inline constexpr const char* ids_caveat =
    "the table's first column was taken for ids, and left out";

/// A table of whole numbers from `least` to the limits' magnitude. Throws InputError.
inline WholeTable read_whole_table(const std::string& path, const TableLimits& limits,
                                   double least) {
  constexpr Count telling_rows = 8;
  TableLimits with_ids = limits;
  with_ids.magnitude = 0x1p53;
  WholeTable table{read_number_table(path, with_ids)};
  NumberTable& numbers = table.numbers;
  // Small whole numbers may repeat, or count 1, 2, 3, by chance; and a term may be named "class".
  table.had_ids = !numbers.label_columns.empty() && numbers.label_columns[0] == 0 &&
                  (numbers.rows >= telling_rows || numbers.has_header);
  for (Count row = 1; row < numbers.rows; ++row) {
    if (numbers.at(row, 0) == numbers.at(row - 1, 0)) table.had_ids = false;
  }
  if (table.had_ids) numbers.remove_columns({0});
  for (Count i = 0; i < numbers.values.size(); ++i) {
    const double value = numbers.values[i];
    if (value >= least && value <= limits.magnitude && value == std::floor(value)) continue;
    throw numbers.error(i / numbers.columns, fmt::format("{} is not a whole number from {} to {}",
                                                         value, least, limits.magnitude));
  }
  return table;
}

}  // namespace shakedown
