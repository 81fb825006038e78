#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/summary.hpp"

namespace shakedown {

/// Whether a metric comes from sensors and counters, and not from a benchmark.
bool is_telemetry(const std::string& metric);

/// Whether it is telemetry that counts errors.
bool is_error_counter(const std::string& metric);

/// The range of each telemetry metric over all cases, for each kind of device.
class Conditions {
 public:
  void add(const SummaryRow& row);
  /// Empty if there was no telemetry.
  std::string text() const;

 private:
  std::map<std::string, std::vector<SummaryRow>> ranges_;  // by kind of device
};

}  // namespace shakedown
