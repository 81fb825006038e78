// The distances from a tile to a few targets stay in registers. With few targets the memory is the
// limit, and with many the subtraction and multiply-add for each coordinate.
#include <algorithm>

#include "level2/points/tiles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/points/tiles_cpu.cpp"
#include <hwy/foreach_target.h>

#include "level2/points/fused_cpu.hpp"

HWY_BEFORE_NAMESPACE();
namespace shakedown::points::HWY_NAMESPACE {

constexpr Count vectors = Tiles::width / lanes;
constexpr Count targets_at_once = 5;  // fills the registers of AVX2
constexpr Count floats_ahead = 64 * Tiles::width;

template <Count count>
void measure_some(const float* tile, Count dimensions, const float* targets, float* distances,
                  Count stride) {
  const Tag tag;
  Vector sums[count][vectors];
  for (auto& of_target : sums) {
    for (Vector& sum : of_target) sum = hn::Zero(tag);
  }
  for (Count f = 0; f < dimensions; ++f, tile += Tiles::width) {
    __builtin_prefetch(tile + floats_ahead);
    HWY_UNROLL(targets_at_once)
    for (Count t = 0; t < count; ++t) {
      const Vector target = hn::Set(tag, targets[t * dimensions + f]);
      for (Count v = 0; v < vectors; ++v) {
        sums[t][v] = add_square(hn::Sub(hn::Load(tag, tile + v * lanes), target), sums[t][v]);
      }
    }
  }
  HWY_UNROLL(targets_at_once)
  for (Count t = 0; t < count; ++t) {
    for (Count v = 0; v < vectors; ++v) {
      hn::StoreU(sums[t][v], tag, distances + t * stride + v * lanes);
    }
  }
}

void measure(const float* tile, Count dimensions, const float* targets, Count count,
             float* distances, Count stride) {
  for (Count t = 0; t < count;) {
    const float* const first = targets + t * dimensions;
    if (t + targets_at_once <= count) {
      measure_some<targets_at_once>(tile, dimensions, first, distances + t * stride, stride);
      t += targets_at_once;
    } else if (t + 2 <= count) {
      measure_some<2>(tile, dimensions, first, distances + t * stride, stride);
      t += 2;
    } else {
      measure_some<1>(tile, dimensions, first, distances + t * stride, stride);
      t += 1;
    }
  }
}

void find_nearest(const float* tile, Count dimensions, const float* targets, Count count,
                  Label* nearest) {
  const Tag tag;
  const hn::RebindToSigned<Tag> labels;
  Vector least[vectors];
  hn::Vec<decltype(labels)> best[vectors];
  for (Count v = 0; v < vectors; ++v) {
    least[v] = hn::Set(tag, HUGE_VALF);
    best[v] = hn::Zero(labels);
  }
  for (Count first = 0; first < count; first += targets_at_once) {
    const Count some = std::min(targets_at_once, count - first);
    HWY_ALIGN float distances[targets_at_once * Tiles::width];
    measure(tile, dimensions, targets + first * dimensions, some, distances, Tiles::width);
    for (Count t = 0; t < some; ++t) {
      const auto label = hn::Set(labels, static_cast<Label>(first + t));
      for (Count v = 0; v < vectors; ++v) {
        const Vector distance = hn::Load(tag, distances + t * Tiles::width + v * lanes);
        best[v] =
            hn::IfThenElse(hn::RebindMask(labels, hn::Lt(distance, least[v])), label, best[v]);
        least[v] = hn::Min(least[v], distance);
      }
    }
  }
  for (Count v = 0; v < vectors; ++v) hn::StoreU(best[v], labels, nearest + v * lanes);
}

}  // namespace shakedown::points::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::points {

Tiles::Tiles(Device& device, Count capacity, Count dimensions)
    : dimensions_(dimensions),
      values_(device, checked_product({round_up(capacity, width), dimensions})),
      measure_(cpu::best_of(&HWY_STATIC_DISPATCH(measure), HWY_CHOOSE_AVX2(measure),
                            HWY_CHOOSE_AVX3(measure))),
      find_nearest_(cpu::best_of(&HWY_STATIC_DISPATCH(find_nearest), HWY_CHOOSE_AVX2(find_nearest),
                                 HWY_CHOOSE_AVX3(find_nearest))) {}

void Tiles::fill(Count tile, const float* rows, Count n) const {
  float* const to = start_of(tile);
  const float* const from = rows + tile * width * dimensions_;
  const Count points = std::min(width, n - tile * width);
  if (points < width) std::fill_n(to, width * dimensions_, 0.0F);
  for (Count i = 0; i < points; ++i) {
    for (Count f = 0; f < dimensions_; ++f) to[f * width + i] = from[i * dimensions_ + f];
  }
}

}  // namespace shakedown::points
#endif
