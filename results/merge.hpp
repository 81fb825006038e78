#pragma once

#include <string>
#include <vector>

#include "results/records.hpp"

namespace shakedown {

/// Gives the sink every run of these files, then `more`, then every case. A run that several files
/// hold comes once, from the file that has most of it. Runs that only share their id are all kept,
/// as ID, ID~2 and so on. Throws InputError.
void merge_results(const std::vector<std::string>& paths, ResultSink& sink,
                   const std::vector<RunRecord>& more = {});

/// Throws UsageError unless results that are made from `inputs` can be written to `path`.
void check_results_output(const std::string& path, const std::vector<std::string>& inputs,
                          bool force);

}  // namespace shakedown
