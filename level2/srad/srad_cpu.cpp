// A thread sweeps its band of rows once for each step. It keeps only two rows of coefficients, and
// sums each new row for the next step's speckle while that is still in the L1 cache, so a step
// reads and writes the image once. The compiler vectorises the loops for each of Highway's targets.
#include <algorithm>
#include <vector>

#include "core/cpu/threads.hpp"
#include "level2/srad/srad.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/srad/srad_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::srad::HWY_NAMESPACE {

struct Sums {
  double pixels = 0;
  double squares = 0;
};

Sums sums_of(const float* row, Count size) {
  constexpr Count chains = 16;
  double pixels[chains] = {};
  double squares[chains] = {};
  Count x = 0;
  for (; x + chains <= size; x += chains) {
#pragma omp simd
    for (Count k = 0; k < chains; ++k) {
      const double j = row[x + k];
      pixels[k] += j;
      squares[k] += j * j;
    }
  }
  Sums sums;
  for (Count k = 0; k < chains; ++k) {
    const double j = x + k < size ? row[x + k] : 0;
    sums.pixels += pixels[k] + j;
    sums.squares += squares[k] + j * j;
  }
  return sums;
}

/// A row of the image, and its neighbours.
struct Rows {
  Rows(const Problem& problem, const float* image, Count y)
      : width(problem.width),
        here(image + y * width),
        above(y > 0 ? here - width : here),
        below(y + 1 < problem.height ? here + width : here) {}

  Count width;
  const float* here;
  const float* above;
  const float* below;
};

/// Calls `visit(west, x, east)` for each column.
template <typename Visit>
HWY_INLINE void for_each_column(Count width, const Visit& visit) {
  const Count last = width - 1;
  visit(0, 0, std::min<Count>(1, last));
#pragma omp simd
  for (Count x = 1; x < last; ++x) visit(x - 1, x, x + 1);
  if (last > 0) visit(last - 1, last, last);
}

HWY_FLATTEN void find_coefficients(const Rows rows, float speckle, float* to) {
  for_each_column(rows.width, [=](Count west, Count x, Count east) {
    const float j = rows.here[x];
    to[x] = coefficient(j, rows.above[x] - j, rows.below[x] - j, rows.here[west] - j,
                        rows.here[east] - j, speckle);
  });
}

HWY_FLATTEN void diffuse(const Rows rows, const float* own, const float* south, float gain,
                         float* to) {
  for_each_column(rows.width, [=](Count west, Count x, Count east) {
    const float j = rows.here[x];
    to[x] = diffused(j, rows.above[x] - j, rows.below[x] - j, rows.here[west] - j,
                     rows.here[east] - j, own[x], south[x], own[east], gain);
  });
}

/// `scratch` holds two rows. `sums` has a place for each row of the window.
void step_band(const Problem& problem, cpu::Range band, const float* from, float* to, float speckle,
               float* scratch, Sums* sums) {
  float* own = scratch;
  float* south = scratch + problem.width;
  find_coefficients({problem, from, band.begin}, speckle, own);
  for (Count y = band.begin; y < band.end; ++y) {
    find_coefficients({problem, from, std::min(y + 1, problem.height - 1)}, speckle, south);
    float* const row = to + y * problem.width;
    diffuse({problem, from, y}, own, south, problem.gain, row);
    if (y < problem.window_height) sums[y] = sums_of(row, problem.window_width);
    std::swap(own, south);
  }
}

Despeckle::Call prepare(Device& device, const Problem& problem) {
  const Count bands = std::min(cpu::thread_count(), problem.height);
  const Count scratch_size = round_up(2 * problem.width, kibibyte);
  const Buffer<float> scratch(device, bands * scratch_size);
  const Buffer<float> between(device, problem.steps > 1 ? problem.width * problem.height : 1);
  const Buffer<Sums> row_sums(device, problem.window_height);
  return [=](DeviceSpan<const float> initial, DeviceSpan<float> image, DeviceSpan<float> speckle,
             Stream& /*stream*/) {
    const DeviceSpan<Sums> sums = row_sums.span();
    const float* from = initial.data();
    cpu::parallel_for(sums.size(), [&](cpu::Range rows) {
      for (Count y = rows.begin; y < rows.end; ++y) {
        sums[y] = sums_of(from + y * problem.width, problem.window_width);
      }
    });
    for (Count step = 0; step < problem.steps; ++step) {
      Sums total;
      for (Count y = 0; y < sums.size(); ++y) {
        total.pixels += sums[y].pixels;
        total.squares += sums[y].squares;
      }
      speckle[step] = speckle_of(total.pixels, total.squares,
                                 static_cast<double>(problem.window_width * problem.window_height));
      float* const to = (problem.steps - step) % 2 == 1 ? image.data() : between.span().data();
      cpu::parallel_for(bands, [&](cpu::Range mine) {
        for (Count band = mine.begin; band < mine.end; ++band) {
          step_band(problem, cpu::share_of(problem.height, band, bands), from, to, speckle[step],
                    &scratch.span()[band * scratch_size], sums.data());
        }
      });
      from = to;
    }
  };
}

}  // namespace shakedown::srad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::srad {
namespace {

const Provide<Despeckle> provided{SHAKEDOWN_BEST_SIMD(Despeckle, prepare)};

}  // namespace
}  // namespace shakedown::srad
#endif
