// Threads take strips of columns, and each follows the strip on its left by a band. A row of a
// strip is striped as Farrar's are: every lane holds a run of neighbouring columns, so the running
// maximum stays within a lane. What crosses from lane to lane is found once, at the end of the row,
// and applied as the next row reads it. A vector of cells then costs one sum and three maxima.
#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "core/cpu/threads.hpp"
#include "level2/nw/nw.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/nw/nw_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::nw::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<Score>;
constexpr Count lanes = hn::MaxLanes(Tag{});
/// Wider strips would fill faster, but the traceback computes a whole strip's width again.
constexpr Count strip_columns = 512;
constexpr Count run = strip_columns / lanes;

constexpr Count striped(Count column) { return column % run * lanes + column / run; }

struct alignas(64) Striped {
  Score values[strip_columns];
};

struct Row {
  Striped cells;
  Score before[lanes];  ///< the level just left of each lane's run, which its cells may be below

  Score level(Count column) const {
    return std::max(cells.values[striped(column)], before[column / run]);
  }
  Score level_left_of(Count column) const { return column == 0 ? before[0] : level(column - 1); }
};

/// `left` is the level just outside the strip. The two rows may be the same.
HWY_INLINE void next_row(const Row& above, const Striped& gains, Score left, Row& row) {
  const Tag tag;
  const auto before = hn::LoadU(tag, above.before);
  auto diagonal = before;
  auto best = hn::Zero(tag);
#pragma GCC unroll 4
  for (Count at = 0; at < strip_columns; at += lanes) {
    const auto up = hn::Max(hn::Load(tag, above.cells.values + at), before);
    best = hn::Max(best, hn::Max(up, hn::Add(diagonal, hn::Load(tag, gains.values + at))));
    hn::Store(best, tag, row.cells.values + at);
    diagonal = up;
  }
  const auto moved_up = [tag](auto vector, Score by) {
    const auto from = hn::Max(hn::Iota(tag, -by), hn::Zero(tag));
    return hn::TableLookupLanes(vector, hn::IndicesFromVec(tag, from));
  };
  best = hn::IfThenElse(hn::FirstN(tag, 1), hn::Set(tag, left), moved_up(best, 1));
#pragma GCC unroll 4
  for (Score by = 1; by < Score{lanes}; by *= 2) best = hn::Max(best, moved_up(best, by));
  hn::StoreU(best, tag, row.before);
}

class Aligner {
 public:
  Aligner(Device& device, const Problem& problem)
      : problem_(problem),
        strips_(ceil_div(problem.columns, strip_columns)),
        gains_(device, strips_ * problem.letters),
        edges_(device, (strips_ + 1) * (problem.rows + 1)),
        tile_(device, band_rows + 1) {
    std::fill_n(edge(0), problem.rows + 1, 0);
    for (Count strip = 1; strip <= strips_; ++strip) edge(strip)[0] = 0;
  }

  void operator()(In in, Out out, Stream& /*stream*/) const {
    std::vector<Progress> progress(strips_);
    std::atomic<Count> taken{0};
    cpu::parallel_for(std::min(strips_, cpu::thread_count()), [&](cpu::Range /*share*/) {
      for (Count strip = taken++; strip < strips_; strip = taken++) {
        fill_strip(in, out, strip, progress.data());
      }
    });
    out.score[0] = out.checkpoints[out.checkpoints.size() - 1];
    trace_back(in, out);
  }

 private:
  struct alignas(64) Progress {
    std::atomic<Count> bands{0};
  };

  /// The levels of the column to the left of a strip, from row 0.
  Score* edge(Count strip) const { return &edges_.span()[strip * (problem_.rows + 1)]; }
  Striped& gains(Count strip, Count letter) const {
    return gains_.span()[strip * problem_.letters + letter];
  }
  Count width(Count strip) const {
    return std::min(strip_columns, problem_.columns - strip * strip_columns);
  }

  static void wait_for(const Progress& progress, Count band) {
    // Yielding lets a thread that shares this core go on; a short wait is not worth the call.
    constexpr Count polls_before_yielding = 1 << 15;
    for (Count polls = 0; progress.bands.load(std::memory_order_acquire) <= band; ++polls) {
      if (polls >= polls_before_yielding) std::this_thread::yield();
    }
  }

  void fill_strip(In in, Out out, Count strip, Progress* progress) const {
    const Problem problem = problem_;  // a copy, which no store below can change
    const Count first = strip * strip_columns;
    const Count columns = width(strip);
    for (Count letter = 0; letter < problem.letters; ++letter) {
      const Score* const scores = &in.substitution[letter * problem.letters];
      Striped& gain = gains(strip, letter);
      if (columns < strip_columns) gain = {};
      for (Count j = 0; j < columns; ++j) {
        gain.values[striped(j)] = scores[in.second[first + j]] + 2 * problem.gap;
      }
    }
    const Striped* const gain = &gains(strip, 0);
    const Score* const left = edge(strip);
    Score* const right = edge(strip + 1);
    Row row{};
    for (Count band = 0; band < problem.bands(); ++band) {
      if (strip > 0) wait_for(progress[strip - 1], band);
      const Count end = problem.band_end(band);
      for (Count i = band * band_rows; i < end; ++i) {
        next_row(row, gain[in.first[i]], left[i + 1], row);
        right[i + 1] = row.level(strip_columns - 1);
      }
      progress[strip].bands.store(band + 1, std::memory_order_release);
      Score* const checkpoint = &out.checkpoints[band * problem.columns + first];
      for (Count j = 0; j < columns; ++j) {
        checkpoint[j] = problem.score_of(row.level(j), end, first + j + 1);
      }
    }
  }

  /// The rows of a band and a strip, from the one above it to row `end` of the table.
  const Row* compute_tile(In in, Out out, Count band, Count strip, Count end) const {
    const Count top = band * band_rows;
    const Count first = strip * strip_columns;
    Row* const rows = tile_.span().data();
    rows[0] = {};
    if (band > 0) {
      const Score* const checkpoint = &out.checkpoints[(band - 1) * problem_.columns + first];
      for (Count j = 0; j < width(strip); ++j) {
        rows[0].cells.values[striped(j)] = checkpoint[j] - problem_.score_of(0, top, first + j + 1);
      }
      rows[0].before[0] = edge(strip)[top];
      for (Count lane = 1; lane < lanes; ++lane) {
        rows[0].before[lane] = rows[0].level(lane * run - 1);
      }
    }
    for (Count i = top; i < end; ++i) {
      next_row(rows[i - top], gains(strip, in.first[i]), edge(strip)[i + 1], rows[i - top + 1]);
    }
    return rows;
  }

  void trace_back(In in, Out out) const {
    Count i = problem_.rows;
    Count j = problem_.columns;
    while (i > 0 && j > 0) {
      const Count band = (i - 1) / band_rows;
      const Count strip = (j - 1) / strip_columns;
      const Row* const rows = compute_tile(in, out, band, strip, i);
      while (i > band * band_rows && j > strip * strip_columns) {
        const Row& above = rows[(i - 1) % band_rows];
        const Count column = (j - 1) % strip_columns;
        const Score level = rows[(i - 1) % band_rows + 1].level(column);
        const Score gain = gains(strip, in.first[i - 1]).values[striped(column)];
        if (level == above.level_left_of(column) + gain) {
          out.alignment[--i] = static_cast<std::int32_t>(--j);
        } else if (level == above.level(column)) {
          out.alignment[--i] = no_partner;
        } else {
          --j;
        }
      }
    }
    std::fill_n(out.alignment.data(), i, no_partner);
  }

  Problem problem_;
  Count strips_;
  Buffer<Striped> gains_;
  Buffer<Score> edges_;
  Buffer<Row> tile_;
};

Align::Call prepare(Device& device, const Problem& problem) { return Aligner(device, problem); }

}  // namespace shakedown::nw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::nw {
namespace {

const Provide<Align> provided{SHAKEDOWN_BEST_SIMD(Align, prepare)};

}  // namespace
}  // namespace shakedown::nw
#endif
