#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "core/base/count.hpp"

namespace shakedown::scan {

/// Hands the chunks of an array to CPU threads in order, and tells each thread the sum of all that
/// comes before its chunk, by decoupled look-back.
class ChunkChain {
 public:
  explicit ChunkChain(Count chunks) : links_(chunks) {}

  /// While no thread uses it.
  void restart(double start) {
    start_ = start;
    taken_ = 0;
    for (Link& link : links_) link.known.store(Known::nothing, std::memory_order_relaxed);
  }

  /// A number past the last chunk means that none is left.
  Count take() { return taken_.fetch_add(1, std::memory_order_relaxed); }

  /// Publishes a chunk's own sum, and gives the sum before it. It waits only for threads that are
  /// still adding up earlier chunks.
  double join(Count chunk, double own) {
    Link& link = links_[chunk];
    link.own = own;
    link.known.store(Known::own, std::memory_order_release);
    const double before = sum_before(chunk);
    link.prefix = before + own;
    link.known.store(Known::prefix, std::memory_order_release);
    return before;
  }

 private:
  enum class Known { nothing, own, prefix };

  struct Link {
    std::atomic<Known> known;
    double own;
    double prefix;  ///< up to the end of the chunk
  };

  double sum_before(Count chunk) const {
    double sum = 0;
    while (chunk > 0) {
      const Link& link = links_[--chunk];
      if (wait_for(link) == Known::prefix) return link.prefix + sum;
      sum += link.own;
    }
    return start_ + sum;
  }

  static Known wait_for(const Link& link) {
    // Yielding lets a thread that shares this core finish; a short wait is not worth the call.
    constexpr Count polls_before_yielding = 1 << 15;
    for (Count polls = 0;; ++polls) {
      const Known known = link.known.load(std::memory_order_acquire);
      if (known != Known::nothing) return known;
      if (polls >= polls_before_yielding) std::this_thread::yield();
    }
  }

  std::vector<Link> links_;
  double start_ = 0;
  std::atomic<Count> taken_{0};
};

}  // namespace shakedown::scan
