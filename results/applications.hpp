#pragma once

#include <string>
#include <vector>

#include "results/fleet.hpp"

// An application is a case that has the metrics `setup_time` and `compute_time`.
namespace shakedown {

/// One case on one model of device: the medians across those devices. What was not measured has
/// no value.
struct Application {
  std::string benchmark;
  std::string params;
  std::string backend;
  std::string model;
  double setup_time = no_value;
  double transfer_time = no_value;
  double compute_time = no_value;
  double energy = no_value;
  /// The fastest CPU that ran the same case; empty if none did, and on a CPU.
  std::string cpu_model;
  double speedup = no_value;                 ///< that CPU's compute_time over this one
  double speedup_with_transfers = no_value;  ///< with transfer_time added to this one
};

bool is_application(const CaseRecord& finished);

/// By case, with its CPUs first.
std::vector<Application> applications_of(const Fleet& fleet);

/// Empty if there are none.
std::string applications_text(const std::vector<Application>& applications);

}  // namespace shakedown
