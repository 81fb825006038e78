#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/cpu/host_memory.hpp"

namespace shakedown {

struct TableLimits {
  Count rows;
  Count columns;
  Count numbers;
  double magnitude;  ///< of a number
  /// Whether the table may follow a shorter line that gives its size, such as "64" or "100 20".
  bool size_line = false;
};

/// The columns of a file that hold numbers. Those that hold words, or nothing, are left out.
struct NumberTable {
  std::string path;
  Count rows = 0;             ///< at least 1
  Count columns = 0;          ///< at least 1
  HostVector<double> values;  ///< row-major
  HostVector<Count> lines;    ///< of the file, for each row
  bool has_header = false;    ///< a title with as many fields as a row
  /// The whole numbers of the size line, if there was one. The caller compares them with the size.
  std::vector<Count> stated_size;
  /// The columns, in order, that look like ids or labels rather than data, which is for the caller
  /// to decide. They are those with a heading such as "id" or "class", and a first column that
  /// counts the rows or, as in Rodinia's files, repeats one whole number. Never all the columns.
  std::vector<Count> label_columns;

  double at(Count row, Count column) const { return values[row * columns + column]; }
  InputError error(Count row, const std::string& cause) const { return {path, lines[row], cause}; }
  /// Takes these columns out, and forgets `label_columns`.
  void remove_columns(std::vector<Count> unwanted);
};

/// Reads text or CSV, plain or gzipped, with a row on each line. Blanks, tabs, commas, semicolons
/// or bars separate the fields, which may be quoted, and may then hold line breaks. Blank lines,
/// lines that begin with '#', and up to 16 lines of title and header are skipped. Throws
/// InputError, as for a missing value, a number that is not finite, or a decimal comma.
NumberTable read_number_table(const std::string& path, const TableLimits& limits);

/// The first few rows, if they have no fault.
std::optional<NumberTable> sample_number_table(const std::string& path, const TableLimits& limits);

/// Whether the file begins as a table would.
bool looks_like_number_table(const std::string& path);

}  // namespace shakedown
