#include "level1/spmv/verify.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/benchmark/array.hpp"
#include "core/benchmark/verification.hpp"
#include "level1/spmv/spmv.hpp"

namespace shakedown::spmv {
namespace {

template <typename T>
Expected expected_row(const Problem<T>& problem, Count row) {
  using Wide = std::conditional_t<sizeof(T) < sizeof(double), double, long double>;
  using Limits = std::numeric_limits<T>;
  const cpu::Range entries{problem.row_starts[row], problem.row_starts[row + 1]};
  Wide sum = 0;
  Wide magnitude = 0;
  bool whole = true;
  for (Count k = entries.begin; k < entries.end; ++k) {
    const T a = problem.values[k];
    const T x = problem.x[problem.columns[k]];
    const Wide product = static_cast<Wide>(a) * x;
    sum += product;
    magnitude += std::abs(product);
    whole = whole && a == std::trunc(a) && x == std::trunc(x);
  }
  const auto value = static_cast<double>(sum);
  // Whole numbers that T holds add exactly in any order.
  if (whole && magnitude <= static_cast<Wide>(Count{1} << Limits::digits)) return {value, 0};

  // A sum of m products in any order errs by at most m u times their magnitudes (Jeannerod and
  // Rump). To a run's error add the joining of runs, the last rounding, and our own error.
  const auto length = static_cast<double>(entries.size());
  const double run = std::min<double>(length, longest_run);
  const double relative = (run + 1) * unit_roundoff<T> + (length - run) * unit_roundoff<double> +
                          length * unit_roundoff<Wide>;
  // Below the least normal number, a rounding error stops shrinking.
  return {value, relative * std::max<double>(static_cast<double>(magnitude), Limits::min())};
}

template <typename T>
bool is_poison(T value) {
  return std::ranges::all_of(std::bit_cast<std::array<unsigned char, sizeof(T)>>(value),
                             [](auto byte) { return byte == ElementType::of<T>().poison(); });
}

/// No finite sum overflows (see problem_of), so a NaN or an infinity is the same in every order.
template <typename T>
bool is_right(T found, Expected expected) {
  if (std::isnan(expected.value)) return std::isnan(found) && !is_poison(found);
  return std::isinf(expected.value) ? found == expected.value : matches(found, expected);
}

}  // namespace

template <typename T>
void verify_product(const Problem<T>& problem, std::span<const T> y) {
  Mismatches mismatches;
  cpu::parallel_for(y.size(), [&](cpu::Range rows) {
    Count wrong = 0;
    Count first = 0;
    for (Count row = rows.begin; row < rows.end; ++row) {
      if (!is_right(y[row], expected_row(problem, row)) && wrong++ == 0) first = row;
    }
    if (wrong > 0) mismatches.add(wrong, first, y[first], expected_row(problem, first));
  });
  mismatches.check("y", y.size());
}

template void verify_product(const Problem<float>&, std::span<const float>);
template void verify_product(const Problem<double>&, std::span<const double>);

}  // namespace shakedown::spmv
