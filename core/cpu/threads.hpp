#pragma once

#include <functional>

#include "core/base/count.hpp"
#include "core/cpu/topology.hpp"

namespace shakedown::cpu {

/// Gives OpenMP one thread on each of these cores. With `pin`, each stays on its own.
void start_threads(const Processors& cores, bool pin);

Count thread_count();

struct Range {
  Count begin = 0;
  Count end = 0;
  Count size() const { return end - begin; }
};

/// Part `index` of `parts` nearly equal parts of [0, size), cut at multiples of `grain`.
Range share_of(Count size, Count index, Count parts, Count grain = 1);

/// Calls `body` on each thread with its share of [0, size). A thread always gets the same share, so
/// it works on the memory that it touched first. An exception is passed on to the caller.
void parallel_for(Count size, const std::function<void(Range)>& body, Count grain = 1);

/// While it lives, the calling thread, and so any thread that it starts, may use all the cores.
class Unpinned {
 public:
  Unpinned();
  Unpinned(const Unpinned&) = delete;
  Unpinned& operator=(const Unpinned&) = delete;
  ~Unpinned();
};

}  // namespace shakedown::cpu
