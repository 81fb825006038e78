#pragma once

#include "core/base/count.hpp"

namespace shakedown {

/// A stopwatch that stands still while the job is suspended, so that `scontrol suspend` or Ctrl-Z
/// is not taken for a hang. It knows that the process is awake only by being read: whoever waits on
/// one must read it every `tick`.
class AwakeClock {
 public:
  static constexpr Seconds tick{0.2};

  Seconds elapsed() const { return now() - start_; }

 private:
  static Seconds now();

  Seconds start_ = now();
};

}  // namespace shakedown
