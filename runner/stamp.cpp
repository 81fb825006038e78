#include "runner/stamp.hpp"

#include <fmt/chrono.h>

#include "core/base/random.hpp"
#include "core/device/modules.hpp"
#include "runner/launch.hpp"

namespace shakedown {

RunInfo stamped(RunInfo info) {
  const auto now = std::chrono::system_clock::now();
  const std::tm utc = fmt::gmtime(std::chrono::system_clock::to_time_t(now));
  const Environment environment = current_environment();
  const Random random(now.time_since_epoch().count(), host_name(environment));
  // Thousands of nodes start their runs in one second.
  info.id = fmt::format("{:%Y%m%dT%H%M%SZ}-{:012x}", utc, random.below(0, Count{1} << 48U));
  info.time = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", utc);
  info.version = version();
  info.slurm_job = lookup(environment, "SLURM_JOB_ID").value_or("");
  return info;
}

}  // namespace shakedown
