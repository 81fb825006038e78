// One pass over memory. Threads take chunks in order. A thread adds up a chunk, which brings it
// into its cache, learns the sum before it from the other threads, and then scans it from the
// cache. It scans one chunk in the loop that adds up its next, so that reads and writes overlap as
// in a copy. Stores bypass the cache.
#include <algorithm>
#include <cstdint>
#include <memory>

#include "core/cpu/threads.hpp"
#include "level1/scan/chunk_chain.hpp"
#include "level1/scan/scan.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level1/scan/scan_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::scan::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr Count line_bytes = 64;
/// Two chunks stay in a core's second-level cache.
template <typename T>
constexpr Count chunk_size = 128 * kibibyte / sizeof(T);
/// The scan's arithmetic fills the core's window, which alone would keep too few reads in flight.
template <typename T>
constexpr Count prefetch_distance = 4 * kibibyte / sizeof(T);

/// Shuffles are cheap within a block of 16 bytes, and two blocks keep up with memory.
template <typename T>
constexpr Count block_lanes = 16 / sizeof(T);
template <typename T>
using Tag = hn::CappedTag<T, 2 * block_lanes<T>>;
template <typename T>
using Vector = hn::Vec<Tag<T>>;

/// The prefix sums of x's lanes, from `carry`, which moves on past them in all of its lanes.
template <typename T>
HWY_INLINE Vector<T> scan_lanes(Vector<T> x, Vector<T>& carry) {
#if HWY_TARGET == HWY_SCALAR
  const Vector<T> total = x;
#else
  constexpr Tag<T> tag;
  constexpr int last = block_lanes<T> - 1;
  x = hn::Add(x, hn::ShiftLeftLanes<1>(tag, x));
  if constexpr (block_lanes<T> == 4) x = hn::Add(x, hn::ShiftLeftLanes<2>(tag, x));
  Vector<T> total = hn::Broadcast<last>(x);
  if constexpr (hn::MaxLanes(tag) > block_lanes<T>) {
    const Vector<T> other = hn::ConcatLowerUpper(tag, total, total);
    x = hn::Add(x, hn::ConcatUpperLower(tag, other, hn::Zero(tag)));
    total = hn::Add(total, other);
  }
#endif
  x = hn::Add(x, carry);
  carry = hn::Add(carry, total);
  return x;
}

/// Scans `in` from `start` to `out`, which begins a cache line, and gives the sum of `next`.
template <typename T>
T scan_and_add_up(T start, In<T> in, T* out, In<T> next) {
  const Tag<T> tag;
  const Count lanes = hn::Lanes(tag);
  const Count step = 2 * lanes;
  Vector<T> carry = hn::Set(tag, start);
  Vector<T> even_sums = hn::Zero(tag);
  Vector<T> odd_sums = even_sums;
  const auto scan_step = [&](Count i) HWY_ATTR {
    const Vector<T> even = scan_lanes<T>(hn::LoadU(tag, &in[i]), carry);
    const Vector<T> odd = scan_lanes<T>(hn::LoadU(tag, &in[i + lanes]), carry);
    hn::Stream(even, tag, out + i);
    hn::Stream(odd, tag, out + i + lanes);
  };
  const auto add_step = [&](Count i) HWY_ATTR {
    even_sums = hn::Add(even_sums, hn::LoadU(tag, &next[i]));
    odd_sums = hn::Add(odd_sums, hn::LoadU(tag, &next[i + lanes]));
  };

  const Count together = std::min(in.size(), next.size()) / step * step;
  for (Count i = 0; i < together; i += step) {
    if (i + prefetch_distance<T> < together) hwy::Prefetch(&next[i + prefetch_distance<T>]);
    add_step(i);
    scan_step(i);
  }

  Count i = together;
  for (; i + step <= in.size(); i += step) scan_step(i);
  for (T sum = hn::GetLane(carry); i < in.size(); ++i) out[i] = sum += in[i];

  for (i = together; i + step <= next.size(); i += step) add_step(i);
  T sum = hn::GetLane(hn::SumOfLanes(tag, hn::Add(even_sums, odd_sums)));
  for (; i < next.size(); ++i) sum += next[i];
  return sum;
}

/// One thread's work.
template <typename T>
void scan_chunks(ChunkChain& chain, In<T> in, T* out) {
  cpu::Range current;
  T start = 0;
  do {
    const Count chunk = chain.take();
    const cpu::Range next{std::min(in.size(), chunk * chunk_size<T>),
                          std::min(in.size(), (chunk + 1) * chunk_size<T>)};
    const T sum = scan_and_add_up(start, in.subspan(current.begin, current.size()),
                                  out + current.begin, in.subspan(next.begin, next.size()));
    if (next.size() > 0) start = static_cast<T>(chain.join(chunk, sum));
    current = next;
  } while (current.size() > 0);
  hwy::FlushStream();
}

template <typename T>
typename Scan<T>::Call plan(Device& /*device*/, const Count& n) {
  const Count chunks = ceil_div(n, chunk_size<T>);
  const auto chain = std::make_shared<ChunkChain>(chunks);
  return [n, chunks, chain](T start, In<T> in, Out<T> out, Stream& /*stream*/) {
    check_sizes(n, in, out);
    Count head = 0;
    for (; head < n && reinterpret_cast<std::uintptr_t>(&out[head]) % line_bytes != 0; ++head) {
      out[head] = start += in[head];
    }
    chain->restart(start);
    cpu::parallel_for(chunks, [&](cpu::Range /*share*/) {
      scan_chunks(*chain, in.subspan(head, n - head), out.data() + head);
    });
  };
}

}  // namespace shakedown::scan::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::scan {
namespace {

const Provide<Scan<float>> fp32{SHAKEDOWN_BEST_SIMD(Scan<float>, plan<float>)};
const Provide<Scan<double>> fp64{SHAKEDOWN_BEST_SIMD(Scan<double>, plan<double>)};

}  // namespace
}  // namespace shakedown::scan
#endif
