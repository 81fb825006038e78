#pragma once

#include <span>

#include "level1/spmv/problem.hpp"

namespace shakedown::spmv {

/// Recomputes every row of A x in a wider type. Throws WrongResult.
template <typename T>
void verify_product(const Problem<T>& problem, std::span<const T> y);

}  // namespace shakedown::spmv
