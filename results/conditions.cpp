#include "results/conditions.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/base/text.hpp"
#include "core/telemetry/monitor.hpp"
#include "results/text_table.hpp"

namespace shakedown {

bool is_telemetry(const std::string& metric) {
  static const std::unordered_set<std::string> names = [] {
    std::unordered_set<std::string> all;
    for (const Metric& one : telemetry_metrics()) all.insert(one.name);
    return all;
  }();
  return names.contains(metric);
}

bool is_error_counter(const std::string& metric) {
  return is_telemetry(metric) &&
         (metric.ends_with("corrected") || metric.ends_with("_errors") ||
          metric == "remapped_rows" || metric == "xid_events" || metric == "pcie_replays");
}

void Conditions::add(const SummaryRow& row) {
  std::vector<SummaryRow>& ranges = ranges_[row.backend + ": " + row.device_name];
  const auto found = std::ranges::find(ranges, row.metric, &SummaryRow::metric);
  if (found == ranges.end()) return ranges.push_back(row);
  const double least = std::min(found->min, row.min);
  const double most = std::max(found->max, row.max);
  if (row.better == Better::higher ? row.min < found->min : row.max > found->max) *found = row;
  found->min = least;
  found->max = most;
}

std::string Conditions::text() const {
  std::string text;
  for (const auto& [kind, ranges] : ranges_) {
    std::vector<std::vector<std::string>> table{{"metric", "min", "max", "unit", "worst"}};
    for (const SummaryRow& range : ranges) {
      const bool has_worst = range.min != range.max && !range.worst_host.empty();
      table.push_back(
          {range.metric, format_value(range.min), format_value(range.max), range.unit,
           has_worst ? format_place(range.worst_host, range.worst_device) + " in " + range.benchmark
                     : ""});
    }
    text += "\nTelemetry, over all cases  (" + printable(kind) + ")\n" +
            format_table(table, "<>><<", "  ");
  }
  return text;
}

}  // namespace shakedown
