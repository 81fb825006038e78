// Each thread streams through the share of the array that it touched first, with enough independent
// sums that memory, and not the adder's latency, is the limit.
#include <algorithm>
#include <atomic>

#include "core/cpu/threads.hpp"
#include "level1/reduction/reduction.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level1/reduction/reduction_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::reduction::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Shares are cut at whole pages.
constexpr Count grain = 1024;
/// So many elements are added in T before they join a double: a long fp32 sum would stop growing.
constexpr Count run_length = Count{1} << 14U;

template <typename T>
double sum_share(const T* in, Count n) {
  const hn::ScalableTag<T> tag;
  const Count lanes = hn::Lanes(tag);
  const Count step = 4 * lanes;
  double sum = 0;
  Count i = 0;
  while (i + step <= n) {
    auto s0 = hn::Zero(tag);
    auto s1 = s0;
    auto s2 = s0;
    auto s3 = s0;
    for (const Count end = std::min(n, i + run_length); i + step <= end; i += step) {
      s0 = hn::Add(s0, hn::LoadU(tag, in + i));
      s1 = hn::Add(s1, hn::LoadU(tag, in + i + lanes));
      s2 = hn::Add(s2, hn::LoadU(tag, in + i + 2 * lanes));
      s3 = hn::Add(s3, hn::LoadU(tag, in + i + 3 * lanes));
    }
    sum += hn::GetLane(hn::SumOfLanes(tag, hn::Add(hn::Add(s0, s1), hn::Add(s2, s3))));
  }
  for (; i < n; ++i) sum += in[i];
  return sum;
}

template <typename T>
typename Reduce<T>::Call plan(Device& /*device*/, const Count& n) {
  return [n](In<T> in, Out<T> sum, Stream& /*stream*/) {
    check_sizes(n, in, sum);
    std::atomic<double> total{0};
    const auto add = [&](cpu::Range share) { total += sum_share(&in[share.begin], share.size()); };
    cpu::parallel_for(n, add, grain);
    sum[0] = static_cast<T>(total);
  };
}

}  // namespace shakedown::reduction::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::reduction {
namespace {

const Provide<Reduce<float>> fp32{SHAKEDOWN_BEST_SIMD(Reduce<float>, plan<float>)};
const Provide<Reduce<double>> fp64{SHAKEDOWN_BEST_SIMD(Reduce<double>, plan<double>)};

}  // namespace
}  // namespace shakedown::reduction
#endif
