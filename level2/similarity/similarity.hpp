#pragma once

#include <cstdint>

#include "core/device/kernel.hpp"

// The cosine of the term counts of every two documents. The map turns each term of a document into
// one product for each later document that has it, and the reduction sums those of a pair. The sums
// are whole numbers, so their order does not matter.
namespace shakedown::similarity {

using Index = std::uint32_t;
using Frequency = std::uint16_t;
/// The limits keep the squares of a document's counts, and so any sum of products, within it.
using Sum = std::uint32_t;

/// The sums of one document with a shelf of others fit an L1 cache, or a block's shared memory.
inline constexpr unsigned shelf_size = 4096;
/// A posting is a count above the place of its document on a shelf.
inline constexpr unsigned place_bits = 16;
inline constexpr Index place_mask = (1U << place_bits) - 1;
/// The rows of `common_counts` are padded with zeros to a multiple of this.
inline constexpr unsigned row_multiple = 64;

/// Terms are numbered from the most widespread. For the common ones a dense row is faster than a
/// list of postings.
struct Problem {
  Count documents;  ///< at least 2
  Count common_terms;
  Count listed_terms;  ///< which follow; any after them are in one document only

  constexpr Count shelves() const { return ceil_div(documents, shelf_size); }
  constexpr Count row_length() const { return round_up(documents, row_multiple); }
  constexpr Count pairs() const { return documents * (documents - 1) / 2; }
  /// Of the score of documents i < j.
  constexpr Count place_of(Count i, Count j) const {
    return i * documents - i * (i + 1) / 2 + (j - i - 1);
  }
};

struct In {
  DeviceSpan<const Index> starts;  ///< of each document's entries, and their end
  DeviceSpan<const Index> terms;   ///< ascending within a document
  DeviceSpan<const Frequency> counts;
  DeviceSpan<const Frequency> common_counts;  ///< common terms x row length
  DeviceSpan<const Index> posting_starts;     ///< by shelf and then by listed term, and their end
  DeviceSpan<const Index> postings;
};

/// A document with no terms scores 0 with every other.
struct ScorePairs : Kernel<void(In, DeviceSpan<double> scores, Stream&), Problem> {};

}  // namespace shakedown::similarity
