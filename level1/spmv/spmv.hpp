#pragma once

#include <span>

#include "core/device/kernel.hpp"
#include "core/io/sparse_matrix.hpp"

namespace shakedown::spmv {

using Index = SparseMatrix::Index;

/// Compressed sparse rows: row i holds the entries from row_starts[i] up to row_starts[i + 1].
template <typename T>
struct Csr {
  DeviceSpan<const Count> row_starts;
  DeviceSpan<const Index> columns;
  DeviceSpan<const T> values;
  std::span<const Count> host_row_starts;  ///< a copy to plan from, needed only during set-up
};

/// y = A x, whatever y held. No more than longest_run products are added in T before they join a
/// double, so that a long row can be checked as tightly as a short one.
template <typename T>
struct CsrProduct : Kernel<void(DeviceSpan<const T> x, DeviceSpan<T> y, Stream&), Csr<T>> {};
inline constexpr Count longest_run = 2048;

}  // namespace shakedown::spmv
