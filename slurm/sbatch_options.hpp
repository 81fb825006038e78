#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/count.hpp"

namespace shakedown::slurm {

/// Options of sbatch, each once and by its long name without the dashes.
class SbatchOptions {
 public:
  SbatchOptions() = default;
  /// As they would be typed. Only sbatch knows them all, so a name is not checked, unless it
  /// abbreviates one that we act on. Throws UsageError.
  explicit SbatchOptions(const std::vector<std::string>& words);

  bool has(std::string_view name) const;
  bool has_any(std::initializer_list<std::string_view> names) const;
  /// Empty for a flag, and for an option that is absent.
  std::string value(std::string_view name) const;

  void set(const std::string& name, std::optional<std::string> value = std::nullopt);
  void set_default(const std::string& name, std::optional<std::string> value = std::nullopt);
  void add_defaults(const SbatchOptions& defaults);
  void erase(std::string_view name);

  /// "--exclusive", "--nodes=4".
  std::vector<std::string> words() const;

 private:
  struct Entry {
    std::string name;
    std::optional<std::string> value;
  };
  std::vector<Entry> entries_;
};

/// Slurm's forms, where a bare number is minutes, and ours: "90m". Zero means no limit.
std::optional<Seconds> parse_time_limit(std::string_view text);
/// "1-02:30:00", rounded up to a minute.
std::string format_time_limit(Seconds limit);

/// The GPUs in "8" or "a100:4,v100:2". Nothing if it is neither.
std::optional<Count> count_gpus(std::string_view text);

}  // namespace shakedown::slurm
