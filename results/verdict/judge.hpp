#pragma once

#include <optional>

#include "results/rules/baseline.hpp"
#include "results/rules/case_pattern.hpp"
#include "results/rules/contract.hpp"
#include "results/verdict/finding.hpp"

namespace shakedown {

/// What the hardware is rated for.
enum class Rating { device_peak, pcie_link, nvlinks, nic_port };

/// The least that healthy hardware reaches in some cases.
struct Floor {
  CasePattern pattern;
  Rating rating = Rating::device_peak;
  double fraction = 0;
  /// The floor holds only where this parameter is at least `least_size`.
  std::string size_key;
  Count least_size = 0;
};

/// What a verdict needs to know of particular benchmarks.
struct Guide {
  /// What people call a metric: "host-to-device".
  std::vector<std::pair<CasePattern, std::string>> labels;
  std::vector<Floor> floors;
  /// Metrics that are worth a warning where they differ, and never a failure.
  std::vector<CasePattern> advisory;
  /// Benchmarks that a full test has, and what goes untested without each.
  std::vector<std::pair<std::string, std::string>> expected;
};

struct Criteria {
  Guide guide;
  double least_effect = 0.05;  ///< no smaller difference from peers counts
  std::optional<Baseline> baseline;
  std::optional<Contract> contract;
};

/// Throws now what judging a run by these would throw later.
void check_before_running(const Criteria& criteria);

Verdict judge(const Fleet& fleet, const Criteria& criteria);

}  // namespace shakedown
