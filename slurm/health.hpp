#pragma once

#include "results/verdict/judge.hpp"
#include "runner/accept/order.hpp"

// A quick check of this node, for a prolog, an epilog or a health check program.
namespace shakedown {

/// In the order of Nagios's exit codes.
enum class Health { ok, warning, critical, unknown };
constexpr auto names_of(Health /*tag*/) {
  return std::array{"OK", "WARNING", "CRITICAL", "UNKNOWN"};
}

struct HealthReport {
  Health health = Health::unknown;
  std::string text;  ///< one line
};

struct HealthLimits {
  Seconds deadline{};
  Count least_gpus = 0;  ///< fewer on the bus is a failure
};

/// Has another process carry out the order, and is back within the deadline whatever that does.
HealthReport check_health(Order order, const Criteria& criteria, const HealthLimits& limits);

/// That other process: it runs the cases on the devices that nothing else is using.
int test_idle_devices(const RunOptions& options);

}  // namespace shakedown
