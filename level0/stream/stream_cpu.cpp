// Each thread streams through the share of the arrays that it touched first. Stores bypass the
// cache: an ordinary store reads its line first, which costs a third of triad's bandwidth.
#include "level0/stream/stream.hpp"

#include <algorithm>
#include <atomic>

#include "core/cpu/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level0/stream/stream_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::stream::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Shares are cut at whole pages, which keeps every vector aligned.
constexpr Count grain = 1024;

/// c[i] = value(tag, i), where `value` gives as many lanes as the tag has.
template <typename T, typename Value>
void map(Out<T> c, Value value) {
  const auto map_share = [=](cpu::Range share) {
    const hn::ScalableTag<T> wide;
    const hn::CappedTag<T, 1> single;
    const Count lanes = hn::Lanes(wide);
    const Value local = value;  // in registers: the stores might alias the closure
    T* const out = c.data();
    Count i = share.begin;
    for (; i + 2 * lanes <= share.end; i += 2 * lanes) {
      const auto first = local(wide, i);
      const auto second = local(wide, i + lanes);
      hn::Stream(first, wide, out + i);
      hn::Stream(second, wide, out + i + lanes);
    }
    for (; i < share.end; ++i) out[i] = hn::GetLane(local(single, i));
    hwy::FlushStream();
  };
  cpu::parallel_for(c.size(), map_share, grain);
}

/// The sum over i of what `add_term(tag, i, sum)` adds, in runs that T can hold.
template <typename T, typename Sum, typename AddTerm>
Sum reduce(Count n, AddTerm add_term) {
  std::atomic<Sum> total{0};
  const auto reduce_share = [&total, add_term](cpu::Range share) {
    const hn::ScalableTag<T> wide;
    const hn::CappedTag<T, 1> single;
    const Count lanes = hn::Lanes(wide);
    Sum sum = 0;
    Count i = share.begin;
    while (i + 4 * lanes <= share.end) {
      auto s0 = hn::Zero(wide);
      auto s1 = s0;
      auto s2 = s0;
      auto s3 = s0;
      for (const Count end = std::min(share.end, i + dot_run); i + 4 * lanes <= end;
           i += 4 * lanes) {
        s0 = add_term(wide, i, s0);
        s1 = add_term(wide, i + lanes, s1);
        s2 = add_term(wide, i + 2 * lanes, s2);
        s3 = add_term(wide, i + 3 * lanes, s3);
      }
      sum += hn::GetLane(hn::SumOfLanes(wide, hn::Add(hn::Add(s0, s1), hn::Add(s2, s3))));
    }
    for (; i < share.end; ++i) sum += hn::GetLane(add_term(single, i, hn::Zero(single)));
    total += sum;
  };
  cpu::parallel_for(n, reduce_share, grain);
  return total;
}

template <typename T>
struct Kernels {
  static void copy(In<T> a, Out<T> c, Stream& /*stream*/) {
    map(c, [=](auto tag, Count i) { return hn::Load(tag, &a[i]); });
  }
  static void scale(In<T> a, T s, Out<T> c, Stream& /*stream*/) {
    map(c, [=](auto tag, Count i) { return hn::Mul(hn::Set(tag, s), hn::Load(tag, &a[i])); });
  }
  static void add(In<T> a, In<T> b, Out<T> c, Stream& /*stream*/) {
    map(c, [=](auto tag, Count i) { return hn::Add(hn::Load(tag, &a[i]), hn::Load(tag, &b[i])); });
  }
  static void triad(In<T> a, In<T> b, T s, Out<T> c, Stream& /*stream*/) {
    map(c, [=](auto tag, Count i) {
      return hn::MulAdd(hn::Set(tag, s), hn::Load(tag, &b[i]), hn::Load(tag, &a[i]));
    });
  }
  static void write(T s, Out<T> c, Stream& /*stream*/) {
    map(c, [=](auto tag, Count i) {
      const T first = s + static_cast<T>(static_cast<int>(i % write_period));
      return hn::Add(hn::Set(tag, first), hn::Iota(tag, 0));
    });
  }
  static void dot(In<T> a, In<T> b, Out<double> sum, Stream& /*stream*/) {
    sum[0] = reduce<T, double>(a.size(), [=](auto tag, Count i, auto so_far) {
      return hn::MulAdd(hn::Load(tag, &a[i]), hn::Load(tag, &b[i]), so_far);
    });
  }
  static void read(In<T> words, Out<T> sum, Stream& /*stream*/) {
    sum[0] = reduce<T, T>(words.size(), [=](auto tag, Count i, auto so_far) {
      return hn::Add(hn::Load(tag, &words[i]), so_far);
    });
  }
};

}  // namespace shakedown::stream::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::stream {
namespace {

template <typename T>
struct ProvideAll {
  Provide<Copy<T>> copy{SHAKEDOWN_BEST_SIMD(Copy<T>, Kernels<T>::copy)};
  Provide<Scale<T>> scale{SHAKEDOWN_BEST_SIMD(Scale<T>, Kernels<T>::scale)};
  Provide<Add<T>> add{SHAKEDOWN_BEST_SIMD(Add<T>, Kernels<T>::add)};
  Provide<Triad<T>> triad{SHAKEDOWN_BEST_SIMD(Triad<T>, Kernels<T>::triad)};
  Provide<Write<T>> write{SHAKEDOWN_BEST_SIMD(Write<T>, Kernels<T>::write)};
  Provide<Dot<T>> dot{SHAKEDOWN_BEST_SIMD(Dot<T>, Kernels<T>::dot)};
};

const ProvideAll<float> fp32;
const ProvideAll<double> fp64;
const Provide<Read> read{SHAKEDOWN_BEST_SIMD(Read, Kernels<std::uint32_t>::read)};

}  // namespace
}  // namespace shakedown::stream
#endif
