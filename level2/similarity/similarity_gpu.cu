// A block scores one document against one shelf. Each thread sums the common terms for a run of the
// shelf in registers, and the bandwidth of their rows from the caches is the limit. The sums then
// go to shared memory, where small groups of lanes add the postings of the other terms atomically.
#include <cmath>

#include "core/gpu/gpu.hpp"
#include "level2/similarity/similarity.hpp"

namespace shakedown::similarity {
namespace {

constexpr unsigned threads = 128;
/// Most lists are too short for a warp.
constexpr unsigned list_lanes = 8;

/// Two counts in each word.
using Run = gpu::Pack<std::uint32_t>;
constexpr unsigned run = sizeof(Run) / sizeof(Frequency);
static_assert(row_multiple % run == 0 && shelf_size % run == 0);

/// What is known of a document before its pairs are scored.
struct Summary {
  double scale;  ///< 1 / its length
  Index split;   ///< between the entries of its common terms and the others
};

__global__ void __launch_bounds__(threads)
    summary_kernel(In in, Problem problem, Summary* summaries) {
  const Count i = gpu::global_thread() / list_lanes;
  const bool is_inside = i < problem.documents;
  const Index begin = is_inside ? in.starts[i] : 0;
  const Index end = is_inside ? in.starts[i + 1] : 0;
  Sum squares = 0;
  Index common = 0;
  for (Index e = begin + threadIdx.x % list_lanes; e < end; e += list_lanes) {
    squares += Sum{in.counts[e]} * in.counts[e];
    common += in.terms[e] < problem.common_terms ? 1 : 0;
  }
  squares = gpu::warp_sum<list_lanes>(squares);
  common = gpu::warp_sum<list_lanes>(common);
  if (!is_inside || threadIdx.x % list_lanes != 0) return;
  summaries[i] = {squares == 0 ? 0 : 1 / std::sqrt(static_cast<double>(squares)), begin + common};
}

__device__ __forceinline__ gpu::Pack<Sum, run> sum_common(const In& in, Index begin, Index end,
                                                          const Frequency* rows, Index row_length) {
  constexpr unsigned in_flight = 4;
  gpu::Pack<Sum, run> sums{};
  for (Index first = begin; first < end; first += in_flight) {
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < in_flight; ++k) {
      // Past the end, an entry is read again and counts for nothing: a branch would hold up loads.
      const Index e = first + k < end ? first + k : first;
      const Sum count = in.counts[e] * (first + k < end ? 1U : 0U);
      const Run others = *reinterpret_cast<const Run*>(rows + Count{in.terms[e]} * row_length);
      SHAKEDOWN_UNROLL
      for (unsigned w = 0; w < Run::size; ++w) {
        sums[2 * w] += count * (others[w] & 0xFFFFU);
        sums[2 * w + 1] += count * (others[w] >> 16U);
      }
    }
  }
  return sums;
}

/// Neighbouring blocks share a shelf. Those whose document comes after it have nothing to do.
__global__ void __launch_bounds__(threads)
    pair_kernel(In in, Problem problem, const Summary* __restrict__ summaries,
                double* __restrict__ scores) {
  const auto documents = static_cast<Index>(problem.documents);
  const Index i = blockIdx.x % documents;
  const Index shelf = blockIdx.x / documents;
  const Index first = shelf * shelf_size;
  const Index begin = i + 1 > first ? i + 1 - first : 0;
  const Index end = documents - first < shelf_size ? documents - first : shelf_size;
  if (begin >= end) return;
  auto& runs = gpu::shared<gpu::Pack<Sum, run>[shelf_size / run]>();
  const auto sum = [&](Index place) -> Sum& { return runs[place / run][place % run]; };
  const Summary own = summaries[i];

  for (Index place = (begin / run + threadIdx.x) * run; place < end; place += threads * run) {
    runs[place / run] = sum_common(in, in.starts[i], own.split, &in.common_counts[first + place],
                                   static_cast<Index>(problem.row_length()));
  }
  __syncthreads();
  const Index* const starts = &in.posting_starts[shelf * problem.listed_terms];
  const Index last_entry = in.starts[i + 1];
  for (Index e = own.split + threadIdx.x / list_lanes; e < last_entry; e += threads / list_lanes) {
    const Count listed = in.terms[e] - problem.common_terms;
    if (listed >= problem.listed_terms) break;
    const Sum count = in.counts[e];
    const Index list_end = starts[listed + 1];
    for (Index p = starts[listed] + threadIdx.x % list_lanes; p < list_end; p += list_lanes) {
      const Index posting = in.postings[p];
      const Index place = posting & place_mask;
      if (place >= begin) gpu::atomic_add(&sum(place), count * (posting >> place_bits));
    }
  }
  __syncthreads();
  double* const row = scores + problem.place_of(i, first + begin);
  for (Index place = begin + threadIdx.x; place < end; place += threads) {
    row[place - begin] = sum(place) * own.scale * summaries[first + place].scale;
  }
}

ScorePairs::Call prepare(Device& device, const Problem& problem) {
  const Buffer<Summary> summaries(device, problem.documents);
  return [=](In in, DeviceSpan<double> scores, Stream& stream) {
    gpu::launch(summary_kernel, {ceil_div(problem.documents * list_lanes, threads), threads},
                stream, in, problem, summaries.span().data());
    gpu::launch(pair_kernel, {problem.shelves() * problem.documents, threads}, stream, in, problem,
                summaries.span().data(), scores.data());
  };
}

const Provide<ScorePairs> provided{prepare};

}  // namespace
}  // namespace shakedown::similarity
