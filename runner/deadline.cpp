#include "runner/deadline.hpp"

#include <algorithm>

namespace shakedown {

using Clock = std::chrono::steady_clock;

Deadline::Deadline() : thread_([this] { watch(); }) {}

Deadline::~Deadline() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Deadline::set(Seconds allowed, std::function<void()> expire) {
  constexpr Seconds longest = std::chrono::years(1);  // more could overflow the clock
  const std::scoped_lock lock(mutex_);
  due_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(std::min(allowed, longest));
  expire_ = std::move(expire);
  changed_.notify_one();
}

void Deadline::clear() {
  const std::scoped_lock lock(mutex_);
  due_.reset();
}

void Deadline::watch() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (!due_) {
      changed_.wait(lock);
    } else if (const Clock::time_point due = *due_; Clock::now() < due) {
      changed_.wait_until(lock, due);
    } else {
      due_.reset();
      expire_();
    }
  }
}

}  // namespace shakedown
