#pragma once

#include "results/import/collection.hpp"

namespace shakedown::importing {

/// Reads a table with a row for each measurement, or a sheet with a column for each metric. False,
/// with nothing added, if the file has no header. Throws InputError.
bool read_table(const std::string& path, const ImportOptions& options, Collection& collection);

}  // namespace shakedown::importing
