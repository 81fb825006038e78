// A thread streams down a narrow strip of the grid, and takes each few rows that it loads through
// all the steps of a pass, every step trailing the one before by a row. A step writes over what the
// one before has just written, moved up by a row and left by a vector, so the work stays in the L1
// cache and loads from there are the limit. Memory is crossed once for 16 steps.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/cpu/threads.hpp"
#include "level2/hotspot/passes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/hotspot/hotspot_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::hotspot::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr Count deepest_pass = 16;
constexpr Count rows_at_once = 4;
constexpr Count strip_bytes = 2048;
constexpr Count line_bytes = 64;
constexpr int into_level_2 = 2;  // as __builtin_prefetch counts locality
/// In a lower band, too much of the work would be halo.
constexpr Count lowest_band = 8 * deepest_pass;

template <typename T>
using Tag = hn::CappedTag<T, line_bytes / sizeof(T)>;

/// a b + c with one rounding, which hn::MulAdd gives only where the processor has it.
template <typename T, typename Vector>
HWY_INLINE Vector fused(Vector a, Vector b, Vector c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  const Tag<T> tag;
  T lanes[3][hn::MaxLanes(tag)];
  hn::StoreU(a, tag, lanes[0]);
  hn::StoreU(b, tag, lanes[1]);
  hn::StoreU(c, tag, lanes[2]);
  for (Count i = 0; i < hn::Lanes(tag); ++i) {
    lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  }
  return hn::LoadU(tag, lanes[0]);
#endif
}

template <typename T>
struct Pass {
  const T* from;
  const T* power;
  T* to;
  Count n;
  Count steps;
  Weights<T> weights;
};

/// One thread's rows in flight. They are numbered from the top of the halo, and a row's pointer is
/// to its first column inside the halo.
template <typename T>
class Pipeline {
 public:
  static constexpr Count widest = strip_bytes / sizeof(T);

  void run(const Pass<T>& pass, cpu::Range columns, cpu::Range rows) {
    const Count depth = pass.steps;
    const auto grid_row = [&](Count row) {
      return mirrored(static_cast<Position>(rows.begin + row - depth), pass.n) * pass.n;
    };
    const Count height = rows.size() + 2 * depth;
    for (Count top = 0; top < height; top += rows_at_once) {
      for (Count row = top; row < top + rows_at_once; ++row) {
        load(pass.from + grid_row(row), pass.n, columns, cells(0, row));
        load(pass.power + grid_row(row), pass.n, columns, sources(row));
        make_sources(pass.weights, columns.size(), sources(row));
      }
      // A step's first rows that matter are as far from the top as its number.
      for (Count step = 1; step <= depth && 2 * step < top + rows_at_once; ++step) {
        // The steps take turns to fetch the rows that will be loaded and stored next.
        const Count row = top + (step - 1) % rows_at_once;
        const Count turn = (step - 1) / rows_at_once;
        const T* const wanted = turn == 0   ? pass.from + grid_row(row + rows_at_once)
                                : turn == 1 ? pass.power + grid_row(row + rows_at_once)
                                            : pass.to + grid_row(row - depth);
        take_step(pass.weights, step, top, columns.size(), depth - step, wanted + columns.begin);
      }
      for (Count row = std::max(top, 2 * depth); row < std::min(top + rows_at_once, height);
           ++row) {
        std::copy_n(cells(depth, row - depth), columns.size(),
                    pass.to + grid_row(row - depth) + columns.begin);
      }
    }
  }

 private:
  static constexpr Count line = line_bytes / sizeof(T);
  static constexpr Count lanes = hn::MaxLanes(Tag<T>{});
  /// The halo, and a line for the loads that reach one cell past it.
  static constexpr Count margin = round_up(deepest_pass, line) + line;
  static constexpr Count drift = round_up(deepest_pass * lanes, line);
  /// Each step keeps two rows for the next round.
  static constexpr Count cell_rows = 2 * deepest_pass + rows_at_once;
  static constexpr Count source_rows = deepest_pass + rows_at_once;

  T* cells(Count step, Count row) {
    return &cells_[(row + cell_rows - step) % cell_rows][drift + margin - step * lanes];
  }
  T* sources(Count row) { return &sources_[(row + source_rows) % source_rows][margin]; }

  static void load(const T* row, Count n, cpu::Range columns, T* to) {
    const auto first = static_cast<Position>(columns.begin);
    const auto side = static_cast<Position>(n);
    const Position begin = first - Position{deepest_pass};
    const auto end = static_cast<Position>(columns.end + deepest_pass);
    const Position inside = std::max<Position>(begin, 0);
    for (Position x = begin; x < 0; ++x) to[x - first] = row[mirrored(x, side)];
    std::copy(row + inside, row + std::min(end, side), to + (inside - first));
    for (Position x = side; x < end; ++x) to[x - first] = row[mirrored(x, side)];
  }

  static void make_sources(const Weights<T>& weights, Count width, T* power) {
    const Tag<T> tag;
    const auto gain = hn::Set(tag, weights.power);
    const auto ambient = hn::Set(tag, weights.ambient);
    for (T* at = power - deepest_pass; at < power + width + deepest_pass; at += lanes) {
      hn::Store(fused<T>(gain, hn::Load(tag, at), ambient), tag, at);
    }
  }

  /// Makes this step's rows from `top - step` on, with `halo` more columns on each side.
  /// Meanwhile it prefetches as many columns of `wanted`.
  void take_step(const Weights<T>& weights, Count step, Count top, Count width, Count halo,
                 const T* wanted) {
    const Count before = round_up(halo, lanes);
    std::array<T*, rows_at_once + 2> old{};
    std::array<const T*, rows_at_once> source{};
    for (Count r = 0; r < old.size(); ++r) old[r] = cells(step - 1, top + r - step - 1) - before;
    for (Count r = 0; r < source.size(); ++r) source[r] = sources(top + r - step) - before;

    const Tag<T> tag;
    const auto own = hn::Set(tag, weights.own);
    const auto neighbour = hn::Set(tag, weights.neighbour);
    for (Count x = 0; x < before + width + halo; x += lanes) {
      __builtin_prefetch(wanted + x, 0, into_level_2);
      auto above = hn::Load(tag, old[0] + x);
      auto here = hn::Load(tag, old[1] + x);
      HWY_UNROLL(rows_at_once)
      for (Count r = 0; r < rows_at_once; ++r) {
        const auto below = hn::Load(tag, old[r + 2] + x);
        const T* const middle = old[r + 1] + x;
        const auto sides = hn::Add(hn::LoadU(tag, middle - 1), hn::LoadU(tag, middle + 1));
        const auto kept = fused<T>(own, here, hn::Load(tag, source[r] + x));
        const auto next = fused<T>(neighbour, hn::Add(sides, hn::Add(above, below)), kept);
        hn::Store(next, tag, old[r] + x - lanes);
        above = here;
        here = below;
      }
    }
  }

  // Cells that do not matter are computed too. From zeros, they never become slow subnormals.
  alignas(line_bytes) T cells_[cell_rows][drift + widest + 2 * margin]{};
  alignas(line_bytes) T sources_[source_rows][widest + 2 * margin]{};
};

/// The grid is cut into bands, so that a thread stays near the memory that it touched first, and
/// those into strips. The rows of all these pieces, end to end, are shared out evenly.
template <typename T>
void run_share(const Pass<T>& pass, Count thread, Count threads, Pipeline<T>& pipeline) {
  const Count bands = std::clamp<Count>(pass.n / lowest_band, 1, threads);
  const Count strips = ceil_div(pass.n, Pipeline<T>::widest);
  const cpu::Range share = cpu::share_of(strips * pass.n, thread, threads, deepest_pass);
  Count start = 0;
  for (Count band = 0; band < bands; ++band) {
    const cpu::Range rows = cpu::share_of(pass.n, band, bands);
    for (Count strip = 0; strip < strips; ++strip, start += rows.size()) {
      const Count begin = std::max(share.begin, start);
      const Count end = std::min(share.end, start + rows.size());
      if (begin >= end) continue;
      pipeline.run(pass, cpu::share_of(pass.n, strip, strips, line_bytes / sizeof(T)),
                   {rows.begin + begin - start, rows.begin + end - start});
    }
  }
}

template <typename T>
typename Simulate<T>::Call prepare(Device& device, const Problem<T>& problem) {
  const Passes<T> passes(device, problem, deepest_pass);
  const Count threads = cpu::thread_count();
  const Buffer<Pipeline<T>> pipelines(device, threads);
  cpu::parallel_for(threads, [&](cpu::Range mine) {
    for (Count i = mine.begin; i < mine.end; ++i) new (&pipelines.span()[i]) Pipeline<T>;
  });
  return [=](DeviceSpan<const T> initial, DeviceSpan<const T> power, DeviceSpan<T> temperature,
             Stream& /*stream*/) {
    passes.run(initial.data(), temperature.data(), [&](const T* from, T* to, Count steps) {
      const Pass<T> pass{from, power.data(), to, problem.n, steps, problem.weights};
      cpu::parallel_for(threads, [&](cpu::Range mine) {
        for (Count i = mine.begin; i < mine.end; ++i) {
          run_share(pass, i, threads, pipelines.span()[i]);
        }
      });
    });
  };
}

}  // namespace shakedown::hotspot::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::hotspot {
namespace {

const Provide<Simulate<float>> fp32{SHAKEDOWN_BEST_SIMD(Simulate<float>, prepare<float>)};
const Provide<Simulate<double>> fp64{SHAKEDOWN_BEST_SIMD(Simulate<double>, prepare<double>)};

}  // namespace
}  // namespace shakedown::hotspot
#endif
