#pragma once

#include <string>
#include <vector>

#include "results/records.hpp"

namespace shakedown {

/// Gives the sink every run of these files, then `more`, then every case. A run that several files
/// hold comes once, from the file that has most of it. Throws InputError.
void merge_results(const std::vector<std::string>& paths, ResultSink& sink,
                   const std::vector<RunRecord>& more = {});

}  // namespace shakedown
