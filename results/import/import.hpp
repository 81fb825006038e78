#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/records.hpp"

namespace shakedown {

/// What the files do not say themselves.
struct ImportOptions {
  std::string host;
  std::string peer_host;
  std::string host_pattern;  ///< of a file's path, with {host} and perhaps {peer}
  std::string device_name;
  std::string backend;
  std::string benchmark;
  std::string collective;                ///< that nccl-tests ran
  std::map<std::string, Better> better;  ///< by metric in lower case; "" for all the others
  std::vector<std::string> ignored;      ///< columns
  char decimal_mark = 0;                 ///< 0 if the numbers must show it
  bool has_repeats = false;              ///< rows of one measurement are its samples
};

struct Imported {
  Count runs = 0;
  Count hosts = 0;
  Count measurements = 0;
  Count failures = 0;
  std::vector<std::string> warnings;
};

/// The values that `collective` may have.
std::vector<std::string> nccl_collectives();

/// Reads tables, logs and JSON exports, and then gives them to the sink. A run that the files do
/// not describe is described by `stamp`. Throws UsageError.
Imported import_results(const std::vector<std::string>& paths, const ImportOptions& options,
                        const RunInfo& stamp, ResultSink& sink);

}  // namespace shakedown
