#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/rules/case_pattern.hpp"
#include "results/rules/units.hpp"
#include "results/toml_file.hpp"

// What the rules of a baseline and the clauses of a contract share.
namespace shakedown {

inline constexpr int rules_version = 1;

/// The measurements that a rule or a clause is about.
struct Target {
  std::string origin;   ///< FILE:LINE
  CasePattern pattern;  ///< its params are as `--set` takes them, and as results spell them
  /// As the file has it, which is how imported results may spell it.
  CasePattern written;
  bool has_all_params = false;  ///< the case may have no others

  // What is left empty matches anything.
  std::string backend;
  std::string model;      ///< in lower case; may hold `*`
  std::string hosts;      ///< a HostPattern
  Count hosts_named = 0;  ///< more than any list can have, if `hosts` holds a glob
  std::string link_kind;

  bool fits_device(const std::string& its_backend, const std::string& its_model) const;
  /// Puts a UsageError from `work` at `origin`.
  auto blamed(const auto& work) const {
    try {
      return work();
    } catch (const UsageError& error) {
      throw InputError(origin, error.what());
    }
  }
};

/// Reads a file of [[rule]] or [[clause]] tables. Every failure is an InputError.
class TargetFile {
 public:
  /// `what` is "a baseline", and `table` "rule".
  TargetFile(const std::string& path, const std::string& what, const std::string& table,
             Count most_bytes);

  const std::vector<TomlValue>& tables() const { return root_.at(table_).tables(); }
  /// Refuses a key that is neither a target's nor one of `more`.
  Target read_target(const TomlValue& table, const std::vector<std::string>& more);

 private:
  Count count_hosts(const std::string& list);

  TomlValue root_;
  std::string table_;
  std::map<std::string, Count> host_lists_;
  Count all_hosts_ = 0;
};

/// Written with its unit, or as a number in the table's `unit`.
std::optional<Quantity> read_quantity(const TomlValue& table, std::string_view key);

/// One of `choices`, in whatever case; empty if the table lacks the key.
std::string read_choice(const TomlValue& table, std::string_view key,
                        const std::vector<std::string>& choices);

/// The registered benchmark of that name, or null.
const Benchmark* registered_benchmark(std::string_view name);
/// One of its own metrics or of telemetry, or null.
const Metric* registered_metric(const Benchmark* benchmark, std::string_view name);

/// Whether a value meets a floor (Better::higher) or a ceiling. One at the limit does, even after
/// its unit was converted.
bool meets(Better side, double value, double limit);

}  // namespace shakedown
