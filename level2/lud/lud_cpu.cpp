// Each step takes a block of pivots. Threads solve the rows to its right and the columns below it
// in narrow packed panels, and then take their product from the rest, a tile of which stays in
// registers, so the multiply-add units are the limit. The columns are solved as their transpose, so
// one routine serves both. The thread that updates the next diagonal block also factorises it,
// while the others go on.
#include <algorithm>
#include <atomic>

#include "core/cpu/threads.hpp"
#include "level2/lud/lud.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/lud/lud_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::lud::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
constexpr Count tile_vectors = 8 / hn::MaxLanes(hn::ScalableTag<float>{});
#else
constexpr Count tile_vectors = 3;
#endif
using Tag = hn::ScalableTag<float>;
constexpr Count lanes = hn::MaxLanes(Tag{});
/// A tile's sums take 12 of 16 registers, or 24 of AVX-512's 32.
constexpr Count tile_rows = HWY_TARGET == HWY_AVX3 ? 8 : 4;
constexpr Count panel_width = tile_vectors * lanes;
constexpr Count block = 192;
constexpr Count block_panels = block / panel_width;
static_assert(block % panel_width == 0 && panel_width % tile_rows == 0);

/// Some columns of U or rows of L, by depth and then by line.
struct alignas(64) Panel {
  float at[block][panel_width];
};

/// Takes the product of lines `first` onwards of `a` and all those of `b` from a tile of `c`.
HWY_NOINLINE void subtract_tile(const Panel& a, Count first, const Panel& b, Count depth, float* c,
                                Count stride) {
  const Tag tag;
  hn::Vec<Tag> sums[tile_rows][tile_vectors];
#pragma GCC unroll 8
  for (Count i = 0; i < tile_rows; ++i) {
    for (Count v = 0; v < tile_vectors; ++v) {
      sums[i][v] = hn::Zero(tag);
      __builtin_prefetch(c + i * stride + v * lanes);
    }
    __builtin_prefetch(c + i * stride + panel_width - 1);
  }
#pragma GCC unroll 4
  for (Count k = 0; k < depth; ++k) {
#pragma GCC unroll 8
    for (Count i = 0; i < tile_rows; ++i) {
      const auto factor = hn::Set(tag, a.at[k][first + i]);
      for (Count v = 0; v < tile_vectors; ++v) {
        sums[i][v] = hn::MulAdd(factor, hn::Load(tag, b.at[k] + v * lanes), sums[i][v]);
      }
    }
  }
#pragma GCC unroll 8
  for (Count i = 0; i < tile_rows; ++i) {
    for (Count v = 0; v < tile_vectors; ++v) {
      float* const place = c + i * stride + v * lanes;
      hn::StoreU(hn::Sub(hn::LoadU(tag, place), sums[i][v]), tag, place);
    }
  }
}

/// The same for two whole panels, where only `rows` x `columns` of the product lie in the matrix.
void subtract_panels(const Panel& a, const Panel& b, float* c, Count stride, Count rows,
                     Count columns) {
  for (Count first = 0; first < rows; first += tile_rows, c += tile_rows * stride) {
    if (first + tile_rows <= rows && columns == panel_width) {
      subtract_tile(a, first, b, block, c, stride);
      continue;
    }
    float tile[tile_rows * panel_width]{};
    subtract_tile(a, first, b, block, tile, panel_width);
    for (Count i = 0; i < std::min(tile_rows, rows - first); ++i) {
      for (Count j = 0; j < columns; ++j) c[i * stride + j] += tile[i * panel_width + j];
    }
  }
}

/// A diagonal block's L, or the transpose of its U. Nothing on or above the diagonal is read.
struct Triangle {
  Panel rows[block_panels];
  float reciprocals[block];  ///< of the diagonal

  float& at(Count i, Count k) { return rows[i / panel_width].at[k][i % panel_width]; }

  /// Replaces each line of `x` by the solution that has it as its right-hand side.
  void solve(Panel& x) const {
    const Tag tag;
    for (Count top = 0; top < block; top += tile_rows) {
      const Panel& own = rows[top / panel_width];
      subtract_tile(own, top % panel_width, x, top, x.at[top], panel_width);
      for (Count i = top; i < top + tile_rows; ++i) {
        for (Count j = 0; j < panel_width; j += lanes) {
          auto value = hn::Load(tag, x.at[i] + j);
          for (Count k = top; k < i; ++k) {
            value = hn::NegMulAdd(hn::Set(tag, own.at[k][i % panel_width]),
                                  hn::Load(tag, x.at[k] + j), value);
          }
          hn::Store(hn::Mul(value, hn::Set(tag, reciprocals[i])), tag, x.at[i] + j);
        }
      }
    }
  }
};

class Factoriser {
 public:
  Factoriser(Device& device, Count n)
      : n_(n), triangles_(device, 2), panels_(device, 2 * ceil_div(n, panel_width)) {}

  void operator()(DeviceSpan<float> matrix, Stream& /*stream*/) const {
    float* corner = matrix.data();
    factorise_corner(corner, std::min(block, n_));
    for (Count done = block; done < n_; done += block) {
      const Count rest = n_ - done;
      share_out(2 * ceil_div(rest, block), [&](Count task) {
        const Count begin = task / 2 * block;
        for (Count first = begin; first < std::min(begin + block, rest); first += panel_width) {
          const Count lines = std::min(panel_width, rest - first);
          if (task % 2 == 0) {
            solve_right(corner + block + first, lines, upper(first));
          } else {
            solve_below(corner + (block + first) * n_, lines, lower(first));
          }
        }
      });
      corner += block * n_ + block;
      const Count across = ceil_div(rest, block);
      share_out(across * across, [&](Count task) {
        update(corner, task / across * block, task % across * block, rest);
        if (task == 0) factorise_corner(corner, std::min(block, rest));
      });
    }
  }

 private:
  template <typename Task>
  static void share_out(Count tasks, const Task& run) {
    std::atomic<Count> taken{0};
    cpu::parallel_for(std::min(tasks, cpu::thread_count()), [&](cpu::Range /*share*/) {
      for (Count task = taken++; task < tasks; task = taken++) run(task);
    });
  }

  Panel& upper(Count column) const { return panels_.span()[column / panel_width * 2]; }
  Panel& lower(Count row) const { return panels_.span()[row / panel_width * 2 + 1]; }

  void factorise_corner(float* corner, Count order) const {
    Triangle& l = triangles_.span()[0];
    Triangle& u = triangles_.span()[1];
    for (Count k = 0; k < order; ++k) {
      const float* const pivot_row = corner + k * n_;
      const float reciprocal = 1 / pivot_row[k];
      l.reciprocals[k] = 1;
      u.reciprocals[k] = reciprocal;
      for (Count i = k + 1; i < order; ++i) {
        float* const row = corner + i * n_;
        const float factor = row[k] *= reciprocal;
        l.at(i, k) = factor;
        u.at(i, k) = pivot_row[i];
#pragma omp simd
        for (Count j = k + 1; j < order; ++j) row[j] -= factor * pivot_row[j];
      }
    }
  }

  void solve_right(float* part, Count columns, Panel& panel) const {
    if (columns < panel_width) panel = {};
    for (Count k = 0; k < block; ++k) std::copy_n(part + k * n_, columns, panel.at[k]);
    triangles_.span()[0].solve(panel);
    for (Count k = 0; k < block; ++k) std::copy_n(panel.at[k], columns, part + k * n_);
  }

  void solve_below(float* part, Count rows, Panel& panel) const {
    if (rows < panel_width) panel = {};
    for (Count i = 0; i < rows; ++i) {
      for (Count k = 0; k < block; ++k) panel.at[k][i] = part[i * n_ + k];
    }
    triangles_.span()[1].solve(panel);
    for (Count i = 0; i < rows; ++i) {
      for (Count k = 0; k < block; ++k) part[i * n_ + k] = panel.at[k][i];
    }
  }

  /// One block of what is left, which is `order` x `order` and begins at `rest`.
  void update(float* rest, Count top, Count left, Count order) const {
    for (Count i = top; i < std::min(top + block, order); i += panel_width) {
      for (Count j = left; j < std::min(left + block, order); j += panel_width) {
        subtract_panels(lower(i), upper(j), rest + i * n_ + j, n_, std::min(panel_width, order - i),
                        std::min(panel_width, order - j));
      }
    }
  }

  Count n_;
  Buffer<Triangle> triangles_;
  Buffer<Panel> panels_;
};

Factorise::Call prepare(Device& device, const Count& n) { return Factoriser(device, n); }

}  // namespace shakedown::lud::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::lud {
namespace {

const Provide<Factorise> provided{SHAKEDOWN_BEST_SIMD(Factorise, prepare)};

}  // namespace
}  // namespace shakedown::lud
#endif
