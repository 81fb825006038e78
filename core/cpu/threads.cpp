#include "core/cpu/threads.hpp"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <exception>
#include <span>

namespace shakedown::cpu {
namespace {

Processors& pinned_cores() {
  static Processors cores;
  return cores;
}

/// Best effort: where affinity is forbidden, the scheduler places the threads.
void confine_thread(std::span<const int> cores) {
  const int size = *std::ranges::max_element(cores) + 1;
  cpu_set_t* const set = CPU_ALLOC(size);
  CPU_ZERO_S(CPU_ALLOC_SIZE(size), set);
  for (const int core : cores) CPU_SET_S(core, CPU_ALLOC_SIZE(size), set);
  sched_setaffinity(0, CPU_ALLOC_SIZE(size), set);
  CPU_FREE(set);
}

}  // namespace

void start_threads(const Processors& cores, bool pin) {
  if (cores.empty()) return;
  omp_set_dynamic(0);
  omp_set_num_threads(static_cast<int>(cores.size()));
  if (!pin) return;
  pinned_cores() = cores;
#pragma omp parallel
  confine_thread(std::span(cores).subspan(omp_get_thread_num(), 1));
}

Count thread_count() { return omp_get_max_threads(); }

Range share_of(Count size, Count index, Count parts, Count grain) {
  const Count grains = ceil_div(size, grain);
  const auto start = [&](Count part) {
    return std::min(size, (grains / parts * part + std::min(part, grains % parts)) * grain);
  };
  return {start(index), start(index + 1)};
}

void parallel_for(Count size, const std::function<void(Range)>& body, Count grain) {
  std::exception_ptr failure;
#pragma omp parallel if (size > grain)
  {
    const Range range = share_of(size, omp_get_thread_num(), omp_get_num_threads(), grain);
    try {
      if (range.size() > 0) body(range);
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

Unpinned::Unpinned() {
  if (!pinned_cores().empty()) confine_thread(pinned_cores());
}

Unpinned::~Unpinned() {
  if (!pinned_cores().empty()) confine_thread(std::span(pinned_cores()).first(1));
}

}  // namespace shakedown::cpu
