// Two passes along the rows of the weights, each a cache line, so memory is the limit. A network
// that does not fit in the cache is written past it, which saves reading the lines that are
// replaced.
#include "core/cpu/threads.hpp"
#include "level2/backprop/backprop.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/backprop/backprop_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::backprop::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

struct Sums {
  double of_unit[hidden_units];
};

void add_rows(const float* inputs, const float* weights, cpu::Range rows, Sums& sums) {
  const hn::CappedTag<double, hidden_units> wide;
  const hn::Rebind<float, decltype(wide)> narrow;
  constexpr Count lanes = hn::MaxLanes(wide);
  constexpr Count vectors = hidden_units / lanes;
  hn::Vec<decltype(wide)> totals[vectors];
  for (auto& total : totals) total = hn::Zero(wide);
  for (Count i = rows.begin; i < rows.end; ++i) {
    const auto input = hn::Set(wide, inputs[i]);
    HWY_UNROLL(16)
    for (Count v = 0; v < vectors; ++v) {
      const auto weight = hn::Load(narrow, weights + i * hidden_units + v * lanes);
      totals[v] = hn::MulAdd(input, hn::PromoteTo(wide, weight), totals[v]);
    }
  }
  for (Count v = 0; v < vectors; ++v) hn::StoreU(totals[v], wide, sums.of_unit + v * lanes);
}

void update_rows(const float* inputs, const Network<const float> before, const Network<float> after,
                 const float* deltas, cpu::Range rows, bool past_cache) {
  const hn::CappedTag<float, hidden_units> tag;
  constexpr Count lanes = hn::MaxLanes(tag);
  constexpr Count vectors = hidden_units / lanes;
  hn::Vec<decltype(tag)> steps[vectors];
  for (Count v = 0; v < vectors; ++v) {
    steps[v] = hn::Mul(hn::Set(tag, learning_rate), hn::LoadU(tag, deltas + v * lanes));
  }
  for (Count i = rows.begin; i < rows.end; ++i) {
    hn::Vec<decltype(tag)> changes[vectors];
    hn::Vec<decltype(tag)> weights[vectors];
    HWY_UNROLL(16)
    for (Count v = 0; v < vectors; ++v) {
      const Count at = i * hidden_units + v * lanes;
      const auto kept = hn::Mul(hn::Set(tag, momentum), hn::Load(tag, &before.input_changes[at]));
      changes[v] = hn::MulAdd(steps[v], hn::Set(tag, inputs[i]), kept);
      weights[v] = hn::Add(hn::Load(tag, &before.input_weights[at]), changes[v]);
    }
    const auto write_line = [&](const auto& line, DeviceSpan<float> to) {
      HWY_UNROLL(16)
      for (Count v = 0; v < vectors; ++v) {
        float* const place = &to[i * hidden_units + v * lanes];
        past_cache ? hn::Stream(line[v], tag, place) : hn::Store(line[v], tag, place);
      }
    };
    write_line(changes, after.input_changes);
    write_line(weights, after.input_weights);
  }
  hwy::FlushStream();
}

Train::Call prepare(Device& device, const Count& size) {
  const Count threads = cpu::thread_count();
  const Buffer<Sums> shares(device, threads);
  const bool past_cache = 4 * size * hidden_units * sizeof(float) > device.info().cache_bytes;
  return [=](DeviceSpan<const float> inputs, const Network<const float>& before,
             const Network<float>& after, const Units& units, Stream& /*stream*/) {
    cpu::parallel_for(threads, [&](cpu::Range mine) {
      for (Count i = mine.begin; i < mine.end; ++i) {
        add_rows(inputs.data(), before.input_weights.data(), cpu::share_of(size, i, threads),
                 shares.span()[i]);
      }
    });
    float hidden[hidden_units];
    for (Count j = 0; j < hidden_units; ++j) {
      double sum = 0;
      for (Count i = 0; i < threads; ++i) sum += shares.span()[i].of_unit[j];
      hidden[j] = activation(sum);
    }
    for (Count unit = 0; unit <= hidden_units; ++unit) {
      train_top(unit, hidden, before, after, units);
    }
    cpu::parallel_for(size, [&](cpu::Range rows) {
      update_rows(inputs.data(), before, after, units.deltas.data(), rows, past_cache);
    });
  };
}

}  // namespace shakedown::backprop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::backprop {
namespace {

const Provide<Train> provided{SHAKEDOWN_BEST_SIMD(Train, prepare)};

}  // namespace
}  // namespace shakedown::backprop
#endif
