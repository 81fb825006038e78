// Highway includes this once for each target, after <hwy/foreach_target.h>.
#if defined(SHAKEDOWN_SIMD_EXP2) == defined(HWY_TARGET_TOGGLE)
#ifdef SHAKEDOWN_SIMD_EXP2
#undef SHAKEDOWN_SIMD_EXP2
#else
#define SHAKEDOWN_SIMD_EXP2
#endif

#include <hwy/highway.h>

#include <array>
#include <limits>

#include "core/base/count.hpp"

HWY_BEFORE_NAMESPACE();
namespace shakedown::cpu::HWY_NAMESPACE {

/// 2^x from -1/2 to 1/2, interpolated at Chebyshev's nodes. The highest power comes first.
template <typename T>
constexpr auto exp2_polynomial() {
  if constexpr (sizeof(T) == sizeof(float)) {
    return std::array{1.54614447e-4F,
                      1.34004282e-3F,
                      9.61805668e-3F,
                      5.55032723e-2F,
                      2.40226509e-1F,
                      6.93147207e-1F,
                      1.0F};
  } else {
    return std::array{4.4558179083360645e-10, 7.074194297288521e-9,  1.0178057087733941e-7,
                      1.3215432535912375e-6,  1.5252733841556773e-5, 1.5403530463724353e-4,
                      1.333355814640647e-3,   9.618129107587256e-3,  5.5504108664821625e-2,
                      2.4022650695910158e-1,  6.931471805599453e-1,  1.0};
  }
}

/// Replaces each x with 2^x, to two units in the last place. Every result must be a normal number.
/// The vectors go through the polynomial side by side, which hides its latency.
template <typename Tag, typename Vector, Count size>
HWY_INLINE void exp2_each(Tag tag, Vector (&x)[size]) {
  namespace hn = hwy::HWY_NAMESPACE;
  using T = hn::TFromD<Tag>;
  constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  constexpr auto polynomial = exp2_polynomial<T>();
  const hn::RebindToUnsigned<Tag> bits;
  // Adding this rounds to a whole number, and leaves it in the lowest bits.
  const Vector rounder = hn::Set(tag, static_cast<T>(Count{3} << (fraction_bits - 1)));
  Vector whole[size];
  Vector power[size];
  HWY_UNROLL(16)
  for (Count i = 0; i < size; ++i) {
    whole[i] = hn::Add(x[i], rounder);
    x[i] = hn::Sub(x[i], hn::Sub(whole[i], rounder));
    power[i] = hn::Set(tag, polynomial[0]);
  }
  HWY_UNROLL(16)
  for (Count k = 1; k < polynomial.size(); ++k) {
    const Vector coefficient = hn::Set(tag, polynomial[k]);
    HWY_UNROLL(16)
    for (Count i = 0; i < size; ++i) power[i] = hn::MulAdd(power[i], x[i], coefficient);
  }
  HWY_UNROLL(16)
  for (Count i = 0; i < size; ++i) {
    const auto exponent = hn::ShiftLeft<fraction_bits>(hn::BitCast(bits, whole[i]));
    x[i] = hn::BitCast(tag, hn::Add(hn::BitCast(bits, power[i]), exponent));
  }
}

}  // namespace shakedown::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
