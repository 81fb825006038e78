#pragma once

#include <algorithm>

#include "core/base/count.hpp"

// How an acceptance spends its time.
namespace shakedown {

inline constexpr Seconds default_budget{600};

/// No stage goes on beyond this, whatever hangs.
constexpr Seconds last_deadline(Seconds budget, Seconds soak) {
  return 3 * budget + 1.1 * soak + Seconds(300);
}

/// With the time to write the verdict.
constexpr Seconds longest_acceptance(Seconds budget, Seconds soak) {
  return last_deadline(budget, soak) + Seconds(120);
}

constexpr Seconds case_timeout_for(Seconds budget) {
  return std::clamp(budget / 6, Seconds(30), Seconds(90));
}

constexpr Seconds roll_call_limit(Seconds budget) {
  return std::clamp(budget / 5, Seconds(20), Seconds(120));
}

constexpr Seconds cool_down_for(Seconds budget) { return std::min(budget / 10, Seconds(120)); }

}  // namespace shakedown
