// Highway includes this once for each target, so its guard toggles.
#if defined(SHAKEDOWN_POINTS_FUSED) == defined(HWY_TARGET_TOGGLE)
#ifdef SHAKEDOWN_POINTS_FUSED
#undef SHAKEDOWN_POINTS_FUSED
#else
#define SHAKEDOWN_POINTS_FUSED
#endif

#include <hwy/highway.h>

#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace shakedown::points::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
inline constexpr std::size_t lanes = hn::MaxLanes(Tag{});

/// With one rounding, which hn::MulAdd gives only where the processor has it.
HWY_INLINE Vector add_square(Vector step, Vector sum) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(step, step, sum);
#else
  float steps[lanes];
  float sums[lanes];
  hn::StoreU(step, Tag{}, steps);
  hn::StoreU(sum, Tag{}, sums);
  for (std::size_t i = 0; i < lanes; ++i) sums[i] = std::fma(steps[i], steps[i], sums[i]);
  return hn::LoadU(Tag{}, sums);
#endif
}

}  // namespace shakedown::points::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
