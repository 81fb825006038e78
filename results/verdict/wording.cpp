#include "results/verdict/wording.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/base/text.hpp"
#include "core/io/host_list.hpp"

namespace shakedown {

std::string brief(double value) {
  const double size = std::abs(value);
  return size >= 100 && size < 1e9 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

std::string brief(double value, const std::string& unit) {
  return unit.empty() || unit == "1" ? brief(value) : brief(value) + " " + unit;
}

std::string label_of(const Category& kind, const Guide& guide) {
  for (const auto& [pattern, label] : guide.labels) {
    if (pattern.matches(kind)) return label;
  }
  return kind.benchmark == kind.metric ? kind.metric : kind.benchmark + " " + kind.metric;
}

Symptom symptom_of(const Category& kind, Evidence evidence) {
  return {.evidence = evidence,
          .benchmark = kind.benchmark,
          .params = kind.params,
          .metric = kind.metric};
}

std::string list_of_hosts(const std::vector<int>& hosts, const Fleet& fleet) {
  constexpr Count longest = 200;
  std::vector<std::string> names;
  names.reserve(hosts.size());
  for (const int host : hosts) names.push_back(fleet.name_of_host(host));
  const std::string list = compress_hosts(std::move(names));
  return list.size() <= longest ? list : valid_utf8(list.substr(0, longest)) + "...";
}

}  // namespace shakedown
