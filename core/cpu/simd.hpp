#pragma once

#include <hwy/highway.h>

#include "core/device/kernel.hpp"

/// A factory, for Provide<K>, that picks the best of the versions of FUNCTION which Highway has
/// compiled into HWY_NAMESPACE. FUNCTION is a K::Function or a K::Factory, and may be a template's
/// instance, which HWY_EXPORT cannot take.
#define SHAKEDOWN_BEST_SIMD(K, FUNCTION)                                                       \
  static_cast<typename K::Factory>([](::shakedown::Device& device, const auto&... setup) {     \
    const auto best = ::shakedown::cpu::best_of(                                               \
        &HWY_STATIC_DISPATCH(FUNCTION), HWY_CHOOSE_AVX2(FUNCTION), HWY_CHOOSE_AVX3(FUNCTION)); \
    return ::shakedown::cpu::prepare<K>(best, device, setup...);                               \
  })

namespace shakedown::cpu {

/// A version that was not compiled is null.
template <typename Function>
Function best_of(Function baseline, std::type_identity_t<Function> avx2,
                 std::type_identity_t<Function> avx512) {
  const std::int64_t supported = hwy::SupportedTargets();
  if (avx512 != nullptr && (supported & HWY_AVX3) != 0) return avx512;
  return avx2 != nullptr && (supported & HWY_AVX2) != 0 ? avx2 : baseline;
}

template <typename K, typename Function, typename... Setup>
typename K::Call prepare(Function function, Device& device, const Setup&... setup) {
  if constexpr (std::is_same_v<Function, typename K::Factory>) {
    return function(device, setup...);
  } else {
    return function;
  }
}

}  // namespace shakedown::cpu
