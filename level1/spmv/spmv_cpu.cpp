// Threads take equal shares of entries and rows together, and may part inside a row. Besides memory
// bandwidth, the limit is the branch that ends a row. So a thread first multiplies a chunk of
// entries with no regard to rows, and then sums each row through a masked window of fixed width.
#include <algorithm>
#include <utility>
#include <vector>

#include "core/cpu/threads.hpp"
#include "level1/spmv/spmv.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level1/spmv/spmv_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::spmv::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr Count chunk = 256;  // short, so that prefetches are still in flight while rows are summed
constexpr Count prefetch_distance = 2 * chunk;
constexpr Count line_entries = 16;  // a cache line of columns
constexpr Count least_share = 4096;
static_assert(chunk <= longest_run);

template <typename T>
constexpr Count lanes = hn::MaxLanes(hn::ScalableTag<T>{});
template <typename T>
constexpr Count window = std::min(line_entries, 4 * lanes<T>);

/// A point on the walk through the entries, at which `row` is the first that has not ended.
struct Cut {
  Count row;
  Count entry;
};

/// A share's sums in the rows that it may have in common with its neighbours.
struct Edges {
  double head = 0;  ///< of the first row that ends in it
  double tail = 0;  ///< after the last row that ends in it
};

/// Ending a row is one step of the walk, and so is each entry.
std::vector<Cut> cut_evenly(std::span<const Count> starts) {
  const Count rows = starts.size() - 1;
  const Count steps = rows + starts.back();
  const Count shares = std::clamp<Count>(steps / least_share, 1, cpu::thread_count());
  std::vector<Cut> cuts{{0, 0}};
  for (Count share = 0; share < shares; ++share) {
    const Count step = cpu::share_of(steps, share, shares).end;
    const auto has_ended = [&](const Count& end) { return end + (&end - starts.data()) <= step; };
    const Count row =
        std::partition_point(starts.begin() + 1, starts.end(), has_ended) - starts.begin() - 1;
    cuts.push_back({row, step - row});
  }
  return cuts;
}

/// x is read lane by lane, because the gather instructions are slower than that on many CPUs.
template <typename T>
HWY_INLINE void multiply_chunk(const Csr<T>& a, const T* x, cpu::Range entries,
                               T* HWY_RESTRICT products) {
  const hn::ScalableTag<T> tag;
  const T* const values = a.values.data() + entries.begin;
  const Index* const columns = a.columns.data() + entries.begin;
  const Count ahead = entries.end + prefetch_distance <= a.values.size() ? prefetch_distance : 0;
  Count k = 0;
  for (; k + line_entries <= entries.size(); k += line_entries) {
    hwy::Prefetch(columns + k + ahead);
    hwy::Prefetch(values + k + ahead);
    if constexpr (sizeof(T) > sizeof(Index)) hwy::Prefetch(values + k + ahead + line_entries / 2);
    for (Count i = 0; i < line_entries; i += lanes<T>) {
      HWY_ALIGN T factors[lanes<T>];
      for (Count lane = 0; lane < lanes<T>; ++lane) factors[lane] = x[columns[k + i + lane]];
      const auto product = hn::Mul(hn::LoadU(tag, values + k + i), hn::Load(tag, factors));
      hn::Store(product, tag, products + k + i);
    }
  }
  for (; k < entries.size(); ++k) products[k] = values[k] * x[columns[k]];
}

/// Reads up to a window past the end.
template <typename T>
HWY_INLINE T sum(const T* products, Count size) {
  const hn::ScalableTag<T> tag;
  const hn::RebindToSigned<decltype(tag)> positions;
  auto total = hn::Zero(tag);
  for (; size > window<T>; size -= window<T>, products += window<T>) {
    auto part = hn::LoadU(tag, products);
    for (Count i = lanes<T>; i < window<T>; i += lanes<T>) {
      part = hn::Add(part, hn::LoadU(tag, products + i));
    }
    total = hn::Add(total, part);
  }
  const auto end = hn::Set(positions, static_cast<hwy::MakeSigned<T>>(size));
  for (Count i = 0; i < window<T>; i += lanes<T>) {
    const auto inside = hn::RebindMask(tag, hn::Lt(hn::Iota(positions, i), end));
    total = hn::Add(total, hn::IfThenElseZero(inside, hn::LoadU(tag, products + i)));
  }
  return hn::GetLane(hn::SumOfLanes(tag, total));
}

/// Writes y for the rows that end in the share, except for the first.
template <typename T>
Edges multiply_share(const Csr<T>& a, const T* x, T* HWY_RESTRICT y, Cut from, Cut to) {
  HWY_ALIGN T products[chunk + window<T>]{};
  const Count* const ends = a.row_starts.data() + 1;
  Edges edges;
  Count row = from.row;
  Count first = from.entry;
  do {
    const Count size = std::min(chunk, to.entry - first);
    multiply_chunk(a, x, {first, first + size}, products);
    Count used = 0;
    const auto row_ends_here = [&] { return row < to.row && ends[row] - first <= size; };
    if (row_ends_here()) {
      used = ends[row] - first;
      const double total = std::exchange(edges.tail, 0) + sum(products, used);
      if (row == from.row) {
        edges.head = total;
      } else {
        y[row] = static_cast<T>(total);
      }
      for (++row; row_ends_here(); ++row) {
        const Count end = ends[row] - first;
        y[row] = sum(products + used, end - used);
        used = end;
      }
    }
    edges.tail += sum(products + used, size - used);
    first += size;
  } while (first < to.entry);
  return edges;
}

template <typename T>
typename CsrProduct<T>::Call prepare(Device& /*device*/, const Csr<T>& a) {
  const std::vector<Cut> cuts = cut_evenly(a.host_row_starts);
  return [a, cuts, edges = std::vector<Edges>(cuts.size() - 1)](
             DeviceSpan<const T> x, DeviceSpan<T> y, Stream& /*stream*/) mutable {
    cpu::parallel_for(edges.size(), [&](cpu::Range shares) {
      for (Count i = shares.begin; i < shares.end; ++i) {
        edges[i] = multiply_share(a, x.data(), y.data(), cuts[i], cuts[i + 1]);
      }
    });
    double carried = 0;
    for (Count i = 0; i < edges.size(); ++i) {
      if (cuts[i].row < cuts[i + 1].row) {
        y[cuts[i].row] = static_cast<T>(std::exchange(carried, 0) + edges[i].head);
      }
      carried += edges[i].tail;
    }
  };
}

}  // namespace shakedown::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::spmv {
namespace {

const Provide<CsrProduct<float>> fp32{SHAKEDOWN_BEST_SIMD(CsrProduct<float>, prepare<float>)};
const Provide<CsrProduct<double>> fp64{SHAKEDOWN_BEST_SIMD(CsrProduct<double>, prepare<double>)};

}  // namespace
}  // namespace shakedown::spmv
#endif
