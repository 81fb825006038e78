// Threads score a few documents at a time against one shelf, whose rows and postings stay in the
// caches while the sums stay in L1. The common terms are summed in registers, for a run of the
// shelf at a time, and their multiplications are the limit. The postings of the others are then
// added.
#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/cpu/threads.hpp"
#include "level2/similarity/similarity.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/similarity/similarity_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::similarity::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<Sum>;
constexpr Count lanes = hn::MaxLanes(Tag{});
constexpr Count run_vectors = std::min<Count>(8, row_multiple / lanes);
constexpr Count run = run_vectors * lanes;
/// They share each run of the common terms' rows while it is in L1.
constexpr Count documents_at_once = 8;

/// The padding keeps the documents' sums in different cache sets.
struct alignas(64) Sums {
  Sum at[shelf_size + row_multiple];
};

HWY_INLINE void sum_common(const In& in, cpu::Range entries, const Frequency* rows,
                           Count row_length, Sum* to) {
  const Tag tag;
  hn::Vec<Tag> sums[run_vectors];
  for (auto& sum : sums) sum = hn::Zero(tag);
  for (Count e = entries.begin; e < entries.end; ++e) {
    const Frequency* const row = rows + in.terms[e] * row_length;
    const auto count = hn::Set(tag, in.counts[e]);
#pragma GCC unroll 8
    for (Count v = 0; v < run_vectors; ++v) {
      const auto others = hn::LoadU(hn::Rebind<Frequency, Tag>{}, row + v * lanes);
      sums[v] = hn::Add(sums[v], hn::Mul(count, hn::PromoteTo(tag, others)));
    }
  }
#pragma GCC unroll 8
  for (Count v = 0; v < run_vectors; ++v) hn::Store(sums[v], tag, to + v * lanes);
}

void add_listed(const In& in, const Problem& problem, cpu::Range entries, Count shelf, Sum* sums) {
  const Index* const starts = &in.posting_starts[shelf * problem.listed_terms];
  for (Count e = entries.begin; e < entries.end; ++e) {
    const Count listed = in.terms[e] - problem.common_terms;
    if (listed >= problem.listed_terms) break;
    const Sum count = in.counts[e];
    const Index* const end = in.postings.data() + starts[listed + 1];
    for (const Index* posting = in.postings.data() + starts[listed]; posting != end; ++posting) {
      sums[*posting & place_mask] += count * (*posting >> place_bits);
    }
  }
}

void score_group(const In& in, const Problem& problem, cpu::Range group, Count shelf,
                 const double* scales, double* scores) {
  const Count first = shelf * shelf_size;
  const Count end = std::min(first + shelf_size, problem.documents);
  Sums sums[documents_at_once];
  Count splits[documents_at_once];  // between the common terms and the others
  const Count skipped = (std::max(group.begin + 1, first) - first) / run * run;
  for (Count i = group.begin; i < group.end; ++i) {
    const Index* const terms = in.terms.data();
    splits[i - group.begin] =
        std::lower_bound(terms + in.starts[i], terms + in.starts[i + 1], problem.common_terms) -
        terms;
    std::fill_n(sums[i - group.begin].at, skipped, 0);
  }
  for (Count j = first + skipped; j < end; j += run) {
    for (Count i = group.begin; i < group.end; ++i) {
      sum_common(in, {in.starts[i], splits[i - group.begin]}, &in.common_counts[j],
                 problem.row_length(), &sums[i - group.begin].at[j - first]);
    }
  }
  for (Count i = group.begin; i < group.end; ++i) {
    Sum* const own = sums[i - group.begin].at;
    add_listed(in, problem, {splits[i - group.begin], in.starts[i + 1]}, shelf, own);
    const Count begin = std::max(i + 1, first);
    double* const row = scores + problem.place_of(i, begin);
    const double scale = scales[i];
#pragma omp simd
    for (Count j = begin; j < end; ++j) row[j - begin] = own[j - first] * scale * scales[j];
  }
}

ScorePairs::Call prepare(Device& device, const Problem& problem) {
  const Buffer<double> scales(device, problem.documents);
  return [=](In in, DeviceSpan<double> scores, Stream& /*stream*/) {
    cpu::parallel_for(problem.documents, [&](cpu::Range documents) {
      for (Count i = documents.begin; i < documents.end; ++i) {
        Sum squares = 0;
        for (Count e = in.starts[i]; e < in.starts[i + 1]; ++e) {
          squares += Sum{in.counts[e]} * in.counts[e];
        }
        scales.span()[i] = squares == 0 ? 0 : 1 / std::sqrt(static_cast<double>(squares));
      }
    });
    for (Count shelf = 0; shelf < problem.shelves(); ++shelf) {
      const Count earlier = std::min((shelf + 1) * shelf_size, problem.documents) - 1;
      std::atomic<Count> taken{0};
      cpu::parallel_for(cpu::thread_count(), [&](cpu::Range /*share*/) {
        for (Count i = taken.fetch_add(documents_at_once); i < earlier;
             i = taken.fetch_add(documents_at_once)) {
          score_group(in, problem, {i, std::min(i + documents_at_once, earlier)}, shelf,
                      scales.span().data(), scores.data());
        }
      });
    }
  };
}

}  // namespace shakedown::similarity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::similarity {
namespace {

const Provide<ScorePairs> provided{SHAKEDOWN_BEST_SIMD(ScorePairs, prepare)};

}  // namespace
}  // namespace shakedown::similarity
#endif
