#include "level2/lud/lud.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/benchmark/case.hpp"
#include "core/benchmark/time_split.hpp"
#include "core/io/fields.hpp"
#include "core/io/line_reader.hpp"
#include "core/io/number_table.hpp"

namespace shakedown::lud {
namespace {

/// A matrix whose factors are known, and are found with no rounding whatever the order of the sums.
/// A tolerance for rounding would have to grow with n, until it hid a wrong element.
///
/// Off the diagonal U holds odd numbers up to 15, and L the same over 2048; pivots are 1024 or 2048
/// with either sign. Every sum is then a multiple of 1/2048 below 2^13, and no term is zero. Each
/// row of L and each column of U is cut from one of 64 random lines, so that A takes only n^2 to
/// make.
class ExactMatrix {
 public:
  static constexpr Count largest_order = 49152;

  ExactMatrix(Count n, const Random& random)
      : n_(n), steps_(n), lower_(kinds * n), below_(kinds * n) {
    constexpr Count draws = 2 * kinds + 3;
    const auto odd = [&](Count draw) {
      return static_cast<float>(2 * random.below(draw, largest_odd + 1)) - largest_odd;
    };
    std::vector<Line> sums(kinds, Line{});  // of the terms so far, by the kinds of row and column
    for (Count k = 0; k < n; ++k) {
      Step& step = steps_[k];
      const Count draw = k * draws + 2 * kinds;
      step.row_kind = random.below(draw, kinds);
      step.column_kind = random.below(draw + 1, kinds);
      step.pivot = std::array{-scale, -scale / 2, scale / 2, scale}[random.below(draw + 2, 4)];
      step.right = sums[step.row_kind];
      for (Count kind = 0; kind < kinds; ++kind) step.upper[kind] = odd(k * draws + kind);
      for (Count kind = 0; kind < kinds; ++kind) {
        const float factor = odd(k * draws + kinds + kind) / scale;
        lower_[kind * n + k] = factor;
        below_[kind * n + k] = sums[kind][step.column_kind] + factor * step.pivot;
        for (Count j = 0; j < kinds; ++j) sums[kind][j] += factor * step.upper[j];
      }
      column_kinds_.push_back(static_cast<std::uint8_t>(step.column_kind));
    }
  }

  float element(Count index) const {
    const Count i = index / n_;
    const Count j = index % n_;
    if (j < i) return below_[steps_[i].row_kind * n_ + j];
    return steps_[i].right[column_kinds_[j]] + upper(i, j);
  }

  float factor(Count index) const {
    const Count i = index / n_;
    const Count j = index % n_;
    return j < i ? lower_[steps_[i].row_kind * n_ + j] : upper(i, j);
  }

 private:
  static constexpr Count kinds = 64;
  static constexpr unsigned largest_odd = 15;
  static constexpr float scale = 2048;
  static_assert(scale * scale + largest_order * largest_odd * largest_odd < 0x1p24);

  using Line = std::array<float, kinds>;
  struct Step {
    Count row_kind;
    Count column_kind;
    float pivot;
    Line upper;  ///< this row of U, by the kind of column
    Line right;  ///< and what earlier steps take from this row of A
  };

  float upper(Count i, Count j) const {
    return i == j ? steps_[i].pivot : steps_[i].upper[column_kinds_[j]];
  }

  Count n_;
  std::vector<Step> steps_;
  std::vector<std::uint8_t> column_kinds_;  ///< again, close together
  std::vector<float> lower_;                ///< L, by the kind of row
  std::vector<float> below_;                ///< and A below its diagonal
};

/// Multiplying the factors out takes cubic time on the host.
constexpr Count largest_file = 4096;
constexpr TableLimits file_limits{.rows = largest_file * largest_file + 1,
                                  .columns = largest_file + 1,
                                  .numbers = largest_file * (largest_file + 1),
                                  .magnitude = 1e15,
                                  .size_line = true};
constexpr const char* no_pivoting = "lud does not pivot, so reorder the rows";

struct Matrix {
  Count n;
  NumberTable table;

  double at(Count i, Count j) const { return table.values[i * n + j]; }
  InputError error(Count i, const std::string& cause) const {
    return table.error(std::min(i * n / table.columns, table.rows - 1), cause);
  }
};

Matrix read_matrix(const std::string& path) {
  NumberTable table = read_number_table(path, file_limits);
  const auto error = [&](const std::string& cause) { return table.error(table.rows - 1, cause); };
  if (table.columns == table.rows + 1 && table.label_columns.size() == 1) {
    table.remove_columns(table.label_columns);
  }
  const auto order = [&] { return static_cast<Count>(std::sqrt(table.values.size())); };
  const bool is_list = table.rows == 1 || table.columns == 1;
  if (is_list && table.stated_size.empty() && table.values.size() == order() * order() + 1 &&
      table.values[0] == static_cast<double>(order())) {
    table.values.erase(table.values.begin());
  }
  const Count n = order();
  for (const Count stated : table.stated_size) {
    if (stated == n && n * n == table.values.size()) continue;
    throw error(fmt::format("the file states a size of {}, but {} numbers follow", stated,
                            table.values.size()));
  }
  if (n * n != table.values.size() || (!is_list && table.stated_size.empty() && table.rows != n)) {
    throw error(
        fmt::format("{} rows of {} numbers are not a square matrix", table.rows, table.columns));
  }
  return {n, std::move(table)};
}

/// Eliminates the first `order` rows and columns in fp64, and refuses what would break down there.
void check_pivots(const Matrix& matrix, Count order) {
  constexpr double only_rounding = 1e-14;
  constexpr double range = 1e30;  // of fp32, with room to spare
  std::vector<double> rows(order * order);
  for (Count i = 0; i < order; ++i) {
    double* const row = &rows[i * order];
    for (Count j = 0; j < order; ++j) row[j] = matrix.at(i, j);
    double cancelled = 0;
    for (Count k = 0; k < i; ++k) {
      const double* const above = &rows[k * order];
      const double factor = row[k] /= above[k];
      cancelled += std::abs(factor * above[i]);
      for (Count j = k + 1; j < order; ++j) row[j] -= factor * above[j];
    }
    if (!std::all_of(row, row + order, [](double x) { return std::abs(x) <= range; })) {
      throw matrix.error(
          i, fmt::format("row {} of the factors is too large for fp32; {}", i + 1, no_pivoting));
    }
    // Nothing is divided by the last pivot.
    if (i + 1 < matrix.n && std::abs(row[i]) <= only_rounding * cancelled + 1 / range) {
      throw matrix.error(i, fmt::format("the pivot of row {} is zero; {}", i + 1, no_pivoting));
    }
  }
}

void check_input(const std::vector<std::string>& paths) {
  constexpr Count largest_corner = 512;  // takes a moment
  const Matrix matrix = read_matrix(paths[0]);
  check_pivots(matrix, std::min(matrix.n, largest_corner));
}

/// Compares L U with A in the first `order` rows and columns. An element of m terms may be off by
/// m + 2 roundings of their magnitudes (Higham's bound, and one more for the reciprocal).
void check_product(const Matrix& matrix, std::span<const float> factors, Count order) {
  constexpr Count rows_at_once = 8;  // which share each row of U while it is in the cache
  const Count n = matrix.n;
  const Count groups = ceil_div(order, rows_at_once);
  Mismatches mismatches;
  const auto check_group = [&](Count top) {
    const Count end = std::min(top + rows_at_once, order);
    std::vector<double> sums(rows_at_once * order);
    std::vector<double> sizes(rows_at_once * order);
    for (Count k = 0; k < end; ++k) {
      for (Count i = std::max(top, k); i < end; ++i) {
        const double factor = k == i ? 1 : factors[i * n + k];
        for (Count j = k, at = (i - top) * order + k; j < order; ++j, ++at) {
          const double term = factor * factors[k * n + j];
          sums[at] += term;
          sizes[at] += std::abs(term);
        }
      }
    }
    for (Count at = 0; at < (end - top) * order; ++at) {
      const Count i = top + at / order;
      const Count j = at % order;
      const auto roundings = static_cast<double>(std::min(i, j) + 3);
      const double error = roundings * unit_roundoff<float>;
      const double underflow = std::numeric_limits<float>::denorm_min() *
                               (roundings + (j < i ? std::abs(factors[j * n + j]) : 0));
      const Expected expected{static_cast<float>(matrix.at(i, j)),
                              error / (1 - error) * sizes[at] + underflow};
      if (!matches(sums[at], expected)) mismatches.add(1, i * n + j, sums[at], expected);
    }
  };
  const Count threads = std::min(groups, cpu::thread_count());
  cpu::parallel_for(threads, [&](cpu::Range mine) {
    for (Count thread = mine.begin; thread < mine.end; ++thread) {
      for (Count group = thread; group < groups; group += threads)
        check_group(group * rows_at_once);
    }
  });
  mismatches.check("(L U)", order * order);
}

/// A pivot that rightly came to nothing in fp32, or a factor that rightly overflowed, is the fault
/// of the matrix, not of the device.
void check_factors(const Matrix& matrix, std::span<const float> factors) {
  const auto is_finite = [](float x) { return std::isfinite(x); };
  if (!std::ranges::all_of(factors, is_finite)) {
    constexpr double negligible = 0x1p-40;
    const auto [least, most] = std::ranges::minmax(matrix.table.values);
    for (Count k = 0; k + 1 < matrix.n; ++k) {
      if (!(std::abs(factors[k * matrix.n + k]) <= negligible * std::max(-least, most))) continue;
      check_product(matrix, factors, k + 1);
      throw Skipped(
          fmt::format("needs a matrix whose pivots do not vanish in fp32, as that of row "
                      "{} does; {}",
                      k + 1, no_pivoting));
    }
    try {
      check_pivots(matrix, matrix.n);
    } catch (const InputError& fault) {
      throw Skipped(fmt::format("needs a matrix that fp32 can factorise: {}", fault.what()));
    }
  }
  check_product(matrix, factors, matrix.n);
}

template <typename Element, typename Verify>
void solve(Case& test, Count n, const Element& element, const Verify& verify) {
  const auto matrix = test.input<float>("matrix", {n, n}, element);
  const auto factors = test.output<float>("factors", {n, n});
  const auto factorise = test.kernel<Factorise>(n);

  const Timing time = test.time([&](Stream& stream) { factorise(factors, stream); },
                                [&](Stream& stream) { copy(matrix, factors, stream); });

  verify(factors);
  const auto order = static_cast<double>(n);
  test.report_flops(order * (order - 1) * (4 * order + 1) / 6, time);
  test.compare_with(arithmetic_peak(test.device().info(), "fp32", Units::vector));
}

void run_lud(Case& test) {
  if (test.files().empty()) {
    const ExactMatrix exact(test.count("n"), test.random("matrix"));
    solve(
        test, test.count("n"), [&](Count i) { return exact.element(i); },
        [&](DeviceSpan<float> factors) {
          test.verify_each(factors, [&](Count i) { return exact.factor(i); });
        });
    return;
  }
  const Matrix matrix = read_matrix(test.files()[0]);
  solve(
      test, matrix.n, [&](Count i) { return static_cast<float>(matrix.table.values[i]); },
      [&](DeviceSpan<float> factors) {
        test.verify(factors, [&](std::span<const float> found) { check_factors(matrix, found); });
      });
}

/// A line with n, and then one of n numbers. A plain table might be meant for anything.
bool looks_like_rodinias(const std::string& path) {
  try {
    LineReader lines(path);
    std::string_view line = lines.next().value_or("");
    const auto stated = parse_number(take_field(line));
    if (!stated || *stated < 2 || !take_field(line).empty()) return false;
    line = lines.next().value_or("");
    double numbers = 0;
    while (parse_number(take_field(line))) ++numbers;
    return numbers == *stated;
  } catch (const InputError&) {
    return false;
  }
}

Count automatic_order(const Model& model, const Params& /*params*/) {
  constexpr Count many_threads = 16;
  return model.gpu ? 16384 : model.threads < many_threads ? 3072 : 8192;
}

const Registration registration{{
    .name = "level2.lud",
    .summary = "LU decomposition in fp32, without pivoting (dense linear algebra)",
    .parameters = {count("n", "Rows and columns of the matrix",
                         {.tiny = 20,
                          .small = 1024,
                          .medium = 4096,
                          .large = 16384,
                          .automatic = automatic_order,
                          .most = ExactMatrix::largest_order})},
    .metrics = with_time_split(
        {flops_metric("n (n - 1) (4 n + 1) / 6 / time"), fraction_of_peak_metric()}),
    .input = Input{.help = "A square matrix as text or CSV, which may follow a line with its size",
                   .replaces = {"n"},
                   .recognises = looks_like_rodinias,
                   .check = check_input},
    .counts_transfers = true,
    .run = run_lud,
}};

}  // namespace
}  // namespace shakedown::lud
