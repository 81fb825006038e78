#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>

namespace emu {

/// The stack and registers of one GPU thread. It is built on Boost's bare context switch, as a
/// faulty kernel must be dropped without unwinding, and AddressSanitizer told of each switch.
class Fiber {
 public:
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// Forgets what it was doing. `body` must end with a yield that is never resumed.
  void restart(void (*body)());
  /// From the scheduler: runs the fiber until it yields.
  void resume();
  /// From the fiber.
  void yield();

 private:
  static void enter(boost::context::detail::transfer_t from);

  char* stack_;
  void (*body_)() = nullptr;
  boost::context::detail::fcontext_t other_side_ = nullptr;
  const void* scheduler_stack_ = nullptr;
  std::size_t scheduler_stack_bytes_ = 0;
};

}  // namespace emu
