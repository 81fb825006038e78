#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "runner/awake_clock.hpp"

namespace shakedown {

/// A sleeping thread that acts if a step takes too long: the way out of an MPI call that never
/// ends.
class Deadline {
 public:
  Deadline();
  ~Deadline();

  /// `expire` must end the process.
  void set(Seconds allowed, std::function<void()> expire);
  /// Once this returns, `expire` has not run and will not.
  void clear();

 private:
  void watch();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Seconds> allowed_;
  AwakeClock clock_;
  std::function<void()> expire_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace shakedown
