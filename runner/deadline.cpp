#include "runner/deadline.hpp"

namespace shakedown {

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
  const std::scoped_lock lock(mutex_);
  allowed_ = allowed;
  clock_ = {};
  expire_ = std::move(expire);
}

void Deadline::clear() {
  const std::scoped_lock lock(mutex_);
  allowed_.reset();
}

void Deadline::watch() {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, AwakeClock::tick, [&] { return stopping_; })) {
    if (allowed_ && clock_.elapsed() >= *allowed_) expire_();
  }
}

}  // namespace shakedown
