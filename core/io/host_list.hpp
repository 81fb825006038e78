#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/count.hpp"

// Slurm's host lists: n[01-04,07],rack[1-2]gpu[1-8].
namespace shakedown {

inline constexpr Count most_hosts = 1'000'000;

/// In the order written, repeats too. Throws UsageError, at once for more than `most_hosts`.
std::vector<std::string> expand_hosts(std::string_view list);

/// A short list that expands to each of the hosts once, in natural order.
std::string compress_hosts(std::vector<std::string> hosts);

/// Numbers compare by value: n9 comes before n10.
bool is_naturally_before(std::string_view first, std::string_view second);

/// A host list whose names may hold `*` and `?`. Case does not matter, and a short name and a full
/// one match: n1 and n1.example.org.
class HostPattern {
 public:
  /// Throws UsageError.
  explicit HostPattern(std::string_view list);
  bool matches(std::string_view host) const;

 private:
  std::vector<std::string> names_;        // sorted
  std::vector<std::string> short_names_;  // of those that have a domain; sorted
  std::vector<std::string> globs_;
};

}  // namespace shakedown
