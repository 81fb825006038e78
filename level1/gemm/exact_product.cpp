#include "level1/gemm/exact_product.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "core/cpu/threads.hpp"

namespace shakedown::gemm {
namespace {

/// The terms are independent, symmetric and below 1, so a sum of up to k of them passes 8 sqrt(k)
/// with a probability under 2 exp(-96), by Hoeffding's bound. That is under 1e-26 for all the
/// partial sums of the largest product together. Below that limit T holds every sum exactly.
template <typename T>
unsigned term_bits_for(Count k) {
  constexpr int margin_bits = 3;
  const int root_bits = (static_cast<int>(std::bit_width(std::max<Count>(k, 1) - 1)) + 1) / 2;
  const int bits = std::numeric_limits<T>::digits - margin_bits - root_bits;
  if (bits < 2) throw Error(fmt::format("sums of {} terms cannot be kept exact", k));
  return bits;
}

/// Uniform over the odd numbers in (-2^bits, 2^bits).
std::int64_t odd_number(std::uint64_t random, unsigned bits) {
  return (static_cast<std::int64_t>(random) >> (63 - bits)) | 1;
}

template <typename T>
T power_of_two(unsigned exponent) {
  return static_cast<T>(std::int64_t{1} << exponent);
}

template <typename Result, typename Element>
std::vector<Result> tabulate(Count size, const Element& element) {
  std::vector<Result> table(size);
  cpu::parallel_for(size, [&](cpu::Range range) {
    for (Count i = range.begin; i < range.end; ++i) table[i] = element(i);
  });
  return table;
}

}  // namespace

template <typename T>
ExactProduct<T>::ExactProduct(const Problem& problem, const Random& random)
    : problem_(problem),
      a_random_(random.bits(0), "a"),
      b_random_(random.bits(0), "b"),
      weight_random_(random.bits(0), "weights"),
      term_bits_(term_bits_for<T>(problem.k)),
      a_bits_(problem.k) {
  const Random split(random.bits(0), "split");
  for (Count p = 0; p < problem.k; ++p) a_bits_[p] = 1 + split.below(p, term_bits_ - 1);
}

template <typename T>
std::int64_t ExactProduct<T>::whole_a(Count row, Count p) const {
  return odd_number(a_random_.bits(row * problem_.k + p), a_bits_[p]);
}

template <typename T>
std::int64_t ExactProduct<T>::whole_b(Count p, Count column) const {
  return odd_number(b_random_.bits(p * problem_.n + column), term_bits_ - a_bits_[p]);
}

template <typename T>
T ExactProduct<T>::stored_a(Count index) const {
  Count row = index / problem_.a_stride();
  Count p = index % problem_.a_stride();
  if (problem_.transpose == Transpose::a) std::swap(row, p);
  return static_cast<T>(whole_a(row, p)) / power_of_two<T>(a_bits_[p]);
}

template <typename T>
T ExactProduct<T>::stored_b(Count index) const {
  Count p = index / problem_.b_stride();
  Count column = index % problem_.b_stride();
  if (problem_.transpose == Transpose::b) std::swap(p, column);
  return static_cast<T>(whole_b(p, column)) / power_of_two<T>(term_bits_ - a_bits_[p]);
}

/// Freivalds' test, C x = A (B x), in integers modulo 2^128. No weight in x is 0, so one wrong
/// element in a row always shows; several cancel with a probability of at most 2^-63.
template <typename T>
std::vector<Count> ExactProduct<T>::wrong_rows(std::span<const T> c) const {
  const Count n = problem_.n;
  const auto x = tabulate<std::uint64_t>(n, [&](Count j) { return weight_random_.bits(j) | 1U; });
  const auto b_x = tabulate<Checksum>(problem_.k, [&](Count p) {
    Checksum sum = 0;
    for (Count j = 0; j < n; ++j) sum += static_cast<Checksum>(whole_b(p, j)) * x[j];
    return sum;
  });
  const T scale = power_of_two<T>(term_bits_);
  const T largest = power_of_two<T>(std::numeric_limits<T>::digits);
  const auto is_right = tabulate<std::uint8_t>(problem_.m, [&](Count row) {
    Checksum sum = 0;
    for (Count j = 0; j < n; ++j) {
      const T scaled = c[row * n + j] * scale;
      if (!(std::abs(scaled) <= largest)) return false;  // NaN too
      const auto whole = static_cast<std::int64_t>(scaled);
      if (static_cast<T>(whole) != scaled) return false;
      sum += static_cast<Checksum>(whole) * x[j];
    }
    for (Count p = 0; p < problem_.k; ++p) sum -= static_cast<Checksum>(whole_a(row, p)) * b_x[p];
    return sum == 0;
  });
  std::vector<Count> rows;
  for (Count row = 0; row < problem_.m; ++row) {
    if (!is_right[row]) rows.push_back(row);
  }
  return rows;
}

template <typename T>
std::vector<T> ExactProduct<T>::product_row(Count row) const {
  const auto a = tabulate<std::int64_t>(problem_.k, [&](Count p) { return whole_a(row, p); });
  return tabulate<T>(problem_.n, [&](Count column) {
    std::int64_t sum = 0;
    for (Count p = 0; p < problem_.k; ++p) sum += a[p] * whole_b(p, column);
    return static_cast<T>(sum) / power_of_two<T>(term_bits_);
  });
}

template <typename T>
void ExactProduct<T>::check(std::span<const T> c) const {
  if (c.size() != checked_product({problem_.m, problem_.n})) throw Error("c has the wrong size");
  const std::vector<Count> rows = wrong_rows(c);
  if (rows.empty()) return;
  const std::span<const T> found = c.subspan(rows.front() * problem_.n, problem_.n);
  const std::vector<T> expected = product_row(rows.front());
  const auto [is, should_be] = std::ranges::mismatch(found, expected);
  if (is == found.end()) {
    throw WrongResult(
        fmt::format("row {} of c failed its checksum but was right when recomputed; "
                    "the host may be at fault",
                    rows.front()));
  }
  throw WrongResult(fmt::format("c[{}, {}] is {}, expected {}; {} of {} rows wrong", rows.front(),
                                is - found.begin(), *is, *should_be, rows.size(), problem_.m));
}

template class ExactProduct<float>;
template class ExactProduct<double>;

}  // namespace shakedown::gemm
