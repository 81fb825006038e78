#pragma once

#include <cstdint>

#include "core/base/random.hpp"
#include "core/benchmark/array.hpp"

namespace shakedown {

/// Random bytes for a transfer. None equals the poison, so even one lost byte shows.
inline auto payload(Random random) {
  return [random](Count i) {
    constexpr std::uint8_t poison = ElementType::of<std::uint8_t>().poison();
    const auto byte = static_cast<std::uint8_t>(random.bits(i / 8) >> (i % 8 * 8));
    return byte == poison ? static_cast<std::uint8_t>(~poison) : byte;
  };
}

}  // namespace shakedown
