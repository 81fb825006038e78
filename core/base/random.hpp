#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "core/base/count.hpp"

namespace shakedown {

/// Random numbers addressed by index, so that threads fill an array in any order, and a verifier
/// recomputes an input without keeping it. The mixer is SplitMix64's.
class Random {
 public:
  /// Different names give independent sequences.
  constexpr Random(std::uint64_t seed, std::string_view name) : key_(mix(seed)) {
    for (const char letter : name) key_ = mix(key_ + static_cast<unsigned char>(letter) + step);
  }

  constexpr std::uint64_t bits(Count index) const { return mix(key_ + (index + 1) * step); }

  /// In [0, bound).
  constexpr Count below(Count index, Count bound) const { return bits(index) % bound; }

  /// In [0, 1), with every bit of T's mantissa random.
  template <typename T>
  constexpr T unit(Count index) const {
    constexpr unsigned digits = std::numeric_limits<T>::digits;
    const auto whole = static_cast<std::int64_t>(bits(index) >> (64 - digits));
    return static_cast<T>(whole) / static_cast<T>(std::int64_t{1} << digits);
  }

  /// In [-1, 1). It involves no rounding, so it is the same wherever it is recomputed.
  template <typename T>
  constexpr T centered(Count index) const {
    return 2 * unit<T>(index) - 1;
  }

 private:
  static constexpr std::uint64_t step = 0x9E3779B97F4A7C15;

  static constexpr std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27U)) * 0x94D049BB133111EB;
    return x ^ (x >> 31U);
  }

  std::uint64_t key_;
};

}  // namespace shakedown
