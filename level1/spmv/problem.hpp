#pragma once

#include "core/base/random.hpp"
#include "core/io/sparse_matrix.hpp"

namespace shakedown::spmv {

/// A and x on the host. A is in compressed rows, and each row's columns ascend.
template <typename T>
struct Problem {
  HostVector<Count> row_starts;
  HostVector<SparseMatrix::Index> columns;
  HostVector<T> values;
  HostVector<T> x;

  Count rows() const { return row_starts.size() - 1; }
};

/// An n by n matrix with about `row_length` entries in the average row, and a random x.
template <typename T>
Problem<T> generate_problem(Count n, Count row_length, const Random& random);

/// The matrix rounded to T, with x[j] = 1 + j mod 7. Throws Skipped where no y could be verified.
template <typename T>
Problem<T> problem_of(const SparseMatrix& matrix);

}  // namespace shakedown::spmv
