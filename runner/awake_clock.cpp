#include "runner/awake_clock.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace shakedown {

Seconds AwakeClock::now() {
  static std::mutex mutex;
  static Stopwatch since_last_reading;
  static Seconds awake{0};
  const std::scoped_lock lock(mutex);
  awake += std::min(std::exchange(since_last_reading, {}).elapsed(), 2 * tick);
  return awake;
}

}  // namespace shakedown
