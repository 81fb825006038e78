#pragma once

#include "results/import/collection.hpp"

namespace shakedown::importing {

/// Whether the file opens as a JSON object does. Throws InputError.
bool is_json(const std::string& path);

/// Reads what `export --format json` writes, one record at a time. Throws InputError.
void read_json_export(const std::string& path, Collection& collection);

}  // namespace shakedown::importing
