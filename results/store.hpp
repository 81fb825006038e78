#pragma once

#include <functional>
#include <string>

#include "results/records.hpp"

// The HDF5 file.
namespace shakedown {

/// Writes whatever `produce` gives its sink, in memory that does not grow with the measurements.
/// The file appears whole or not at all.
void write_store(const std::string& path, const std::function<void(ResultSink&)>& produce);

/// Reads the file alone; read_results also finds its journal. Throws InputError.
void read_store(const std::string& path, ResultSink& sink);

std::string hdf5_version();

}  // namespace shakedown
