#pragma once

#include <cstdint>

#include "core/device/kernel.hpp"

// The best score of the first i letters of one sequence against the first j of the other is
//
//     H[i][j] = max(H[i-1][j-1] + substitution, H[i-1][j] - gap, H[i][j-1] - gap)
//
// The kernels work on the level G = H + gap (i + j), for which gaps are free, the top and left
// edges are 0, and a match gains the substitution score and two gaps. No row or column of G ever
// falls, so padding that gains nothing repeats the last row and column.
namespace shakedown::nw {

using Score = std::int32_t;
/// A row or a column of the substitution matrix.
using Letter = std::uint8_t;

/// Within these limits, every H and G fits a Score.
inline constexpr Count longest_sequence = Count{1} << 18U;
inline constexpr Score largest_score = 1000;  ///< in magnitude, of a gap or a substitution
inline constexpr Count most_letters = 27;

/// The table is never stored. Only the last row of each band is, and the traceback computes again
/// the parts that it crosses.
inline constexpr unsigned band_rows = 128;

inline constexpr std::int32_t no_partner = -1;

struct Problem {
  Count rows;     ///< the length of the first sequence, at least 1
  Count columns;  ///< and of the second
  Count letters;
  Score gap;

  constexpr Count bands() const { return ceil_div(rows, band_rows); }
  /// The number of a band's last row, from 1.
  constexpr Count band_end(Count band) const {
    return (band + 1) * band_rows < rows ? (band + 1) * band_rows : rows;
  }
  constexpr Score score_of(Score level, Count i, Count j) const {
    return level - gap * static_cast<Score>(i + j);
  }
};

struct In {
  DeviceSpan<const Letter> first;
  DeviceSpan<const Letter> second;
  DeviceSpan<const Score> substitution;  ///< letters x letters, with rows for `first`
};

struct Out {
  DeviceSpan<Score> checkpoints;  ///< bands x columns: H at the end of each band, from column 1
  DeviceSpan<Score> score;        ///< one number
  /// For each letter of `first`, its partner's index in `second`. Where moves tie, the traceback
  /// takes the diagonal, and then the move up.
  DeviceSpan<std::int32_t> alignment;
};

struct Align : Kernel<void(In, Out, Stream&), Problem> {};

}  // namespace shakedown::nw
