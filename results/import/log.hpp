#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/import/collection.hpp"

// The output of nccl-tests and of OSU's benchmarks.
namespace shakedown::importing {

/// Whether a test's output begins with this line.
bool opens_log(std::string_view line);

/// Reads every test in the file. False if it has none. Throws InputError.
bool read_log(const std::string& path, const ImportOptions& options, Collection& collection);

struct LogLine {
  Count number = 0;
  std::string text;  ///< trimmed, and without a launcher's label
  bool is_ended = true;
};

/// The output of one program.
struct LoggedTest {
  std::string path;
  std::vector<LogLine> lines;      ///< those that begin with # or a digit; the first is its title
  std::vector<std::string> hosts;  ///< of each rank, if the launcher listed them
  LogLine failure;                 ///< the first line that tells of one; else its number is 0
};

void read_nccl_test(const LoggedTest& test, const ImportOptions& options, Collection& collection);
void read_osu_test(const LoggedTest& test, const ImportOptions& options, Collection& collection);

std::vector<std::string> words_of(std::string_view line);
bool contains(std::string_view text, std::string_view part);

/// Adds the rows of one test.
struct LogRows {
  /// A value that is not a positive number becomes an error.
  void add(const Metric& metric, double value, Count line) const;
  void add_failure(const Metric& metric, Status status, const std::string& cause, Count line) const;
  /// For a failure that the launcher or the program reported.
  void add_failure(const Metric& metric, const LogLine& report) const;

  Collection& collection;
  const std::string& path;
  Measurement subject{.rank = unnumbered, .peer_rank = unnumbered};
  Params params;
};

}  // namespace shakedown::importing
