#include "tests/emulator/fiber.hpp"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <new>

namespace emu {
namespace {

using boost::context::detail::jump_fcontext;

constexpr std::size_t stack_bytes = 128 << 10;
constexpr std::size_t guard_bytes = 64 << 10;  // a whole page on any processor

#if defined(__SANITIZE_ADDRESS__)
void leaving_for(const void* stack, std::size_t bytes) {
  __sanitizer_start_switch_fiber(nullptr, stack, bytes);
}
void arrived_from(const void** stack, std::size_t* bytes) {
  __sanitizer_finish_switch_fiber(nullptr, stack, bytes);
}
#else
void leaving_for(const void* /*stack*/, std::size_t /*bytes*/) {}
void arrived_from(const void** /*stack*/, std::size_t* /*bytes*/) {}
#endif

}  // namespace

Fiber::Fiber() {
  void* const mapping = mmap(nullptr, guard_bytes + stack_bytes, PROT_NONE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  stack_ = static_cast<char*>(mapping) + guard_bytes;
  mprotect(stack_, stack_bytes, PROT_READ | PROT_WRITE);
}

Fiber::~Fiber() { munmap(stack_ - guard_bytes, guard_bytes + stack_bytes); }

void Fiber::restart(void (*body)()) {
  if (other_side_ != nullptr) {
    // The frames that it was in never returned, so their red zones remain.
    [[maybe_unused]] char* const lowest = static_cast<char*>(other_side_);
    ASAN_UNPOISON_MEMORY_REGION(lowest, stack_ + stack_bytes - lowest);
  }
  body_ = body;
  other_side_ = boost::context::detail::make_fcontext(stack_ + stack_bytes, stack_bytes, enter);
}

void Fiber::enter(boost::context::detail::transfer_t from) {
  auto& self = *static_cast<Fiber*>(from.data);
  self.other_side_ = from.fctx;
  arrived_from(&self.scheduler_stack_, &self.scheduler_stack_bytes_);
  self.body_();
}

void Fiber::resume() {
  leaving_for(stack_, stack_bytes);
  other_side_ = jump_fcontext(other_side_, this).fctx;
  arrived_from(nullptr, nullptr);
}

void Fiber::yield() {
  leaving_for(scheduler_stack_, scheduler_stack_bytes_);
  other_side_ = jump_fcontext(other_side_, nullptr).fctx;
  arrived_from(&scheduler_stack_, &scheduler_stack_bytes_);
}

}  // namespace emu
