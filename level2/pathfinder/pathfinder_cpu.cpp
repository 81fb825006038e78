// A thread takes a strip of columns down all the rows of a pass, with its costs in the L1 cache, so
// only the weights cross memory and threads meet once for each pass. The costs at the ends of a
// strip miss a neighbour; the error moves one column a row, within the halo.
#include <algorithm>
#include <limits>

#include "core/cpu/threads.hpp"
#include "level2/pathfinder/pathfinder.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/pathfinder/pathfinder_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::pathfinder::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<Cost>;
constexpr Count lanes = hn::MaxLanes(Tag{});
constexpr Count deepest_pass = 64;
constexpr Count widest_strip = 2048;
/// In a narrower one, most of the work would be halo.
constexpr Count narrowest_strip = 2 * deepest_pass;
constexpr Count line_bytes = 64;
constexpr Count rows_ahead = 2;
constexpr int into_level_2 = 2;  // as __builtin_prefetch counts locality

HWY_INLINE hn::Vec<Tag> load_weights(const Cost* from) { return hn::LoadU(Tag{}, from); }
HWY_INLINE hn::Vec<Tag> load_weights(const std::uint8_t* from) {
  return hn::PromoteTo(Tag{}, hn::LoadU(hn::Rebind<std::uint8_t, Tag>{}, from));
}

/// Meanwhile it prefetches as many weights from `wanted`.
template <typename Weight>
HWY_INLINE void take_row(const Cost* above, const Weight* weights, const Weight* wanted,
                         Count width, Cost* costs) {
  const Tag tag;
  constexpr Count line = line_bytes / sizeof(Weight);
  const auto take_vector = [&](Count j) {
    const auto sides = hn::Min(hn::LoadU(tag, above + j - 1), hn::LoadU(tag, above + j + 1));
    const auto least = hn::Min(sides, hn::Load(tag, above + j));
    hn::Store(hn::Add(least, load_weights(weights + j)), tag, costs + j);
  };
  Count j = 0;
  for (; j + line <= width; j += line) {
    __builtin_prefetch(wanted + j, 0, into_level_2);
    for (Count k = 0; k < line; k += lanes) take_vector(j + k);
  }
  for (; j + lanes <= width; j += lanes) take_vector(j);
  for (; j < width; ++j)
    costs[j] = weights[j] + std::min({*(above + j - 1), above[j], above[j + 1]});
}

/// `wall` begins at the pass's first row.
template <typename Weight>
void take_strip(const Weight* wall, const Problem& pass, cpu::Range strip, const Cost* from,
                Cost* to) {
  constexpr Count margin = line_bytes / sizeof(Cost);
  alignas(line_bytes) Cost buffers[2][widest_strip + 2 * deepest_pass + 2 * margin];
  const Count first = strip.begin - std::min(strip.begin, deepest_pass);
  const Count width = std::min(pass.columns, strip.end + deepest_pass) - first;
  for (auto& buffer : buffers) {
    buffer[margin - 1] = buffer[margin + width] = std::numeric_limits<Cost>::max();
  }
  Cost* above = buffers[0] + margin;
  Cost* costs = buffers[1] + margin;
  if (from == nullptr) {
    std::fill_n(costs, width, 0);
  } else {
    std::copy_n(from + first, width, costs);
  }
  for (Count row = 0; row < pass.rows; ++row) {
    std::swap(above, costs);
    const Count ahead = std::min(row + rows_ahead, pass.rows - 1);
    take_row(above, wall + row * pass.columns + first, wall + ahead * pass.columns + first, width,
             costs);
  }
  std::copy_n(costs + (strip.begin - first), strip.size(), to + strip.begin);
}

template <typename Weight>
typename FindPaths<Weight>::Call prepare(Device& device, const Problem& problem) {
  const Buffer<Cost> between(device, problem.columns);
  const Count strips =
      std::min(round_up(ceil_div(problem.columns, widest_strip), cpu::thread_count()),
               ceil_div(problem.columns, narrowest_strip));
  return [=](DeviceSpan<const Weight> wall, DeviceSpan<Cost> costs, Stream& /*stream*/) {
    const auto pass = [&](const Cost* from, Cost* to, Count first_row, Count rows) {
      cpu::parallel_for(strips, [&](cpu::Range mine) {
        for (Count strip = mine.begin; strip < mine.end; ++strip) {
          take_strip(&wall[first_row * problem.columns], {rows, problem.columns},
                     cpu::share_of(problem.columns, strip, strips, line_bytes), from, to);
        }
      });
    };
    for_each_pass(problem.rows, deepest_pass, costs.data(), between.span().data(), pass);
  };
}

}  // namespace shakedown::pathfinder::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::pathfinder {
namespace {

using Byte = std::uint8_t;
const Provide<FindPaths<Byte>> bytes{SHAKEDOWN_BEST_SIMD(FindPaths<Byte>, prepare<Byte>)};
const Provide<FindPaths<Cost>> words{SHAKEDOWN_BEST_SIMD(FindPaths<Cost>, prepare<Cost>)};

}  // namespace
}  // namespace shakedown::pathfinder
#endif
