#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace shakedown {

/// A size or an index.
using Count = std::size_t;
static_assert(sizeof(Count) == 8, "sizes and indices are 64-bit");

using Seconds = std::chrono::duration<double>;

inline constexpr Count kibibyte = Count{1} << 10U;
inline constexpr Count mebibyte = Count{1} << 20U;
inline constexpr Count gibibyte = Count{1} << 30U;

constexpr Count ceil_div(Count value, Count step) {
  return value / step + (value % step != 0 ? 1 : 0);
}
constexpr Count round_up(Count value, Count step) { return ceil_div(value, step) * step; }

/// Throws OutOfMemory where the product would not fit in 63 bits.
Count checked_product(std::initializer_list<Count> factors);

class Stopwatch {
 public:
  Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace shakedown
