#include "level1/spmv/problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/error.hpp"
#include "core/cpu/threads.hpp"

namespace shakedown::spmv {
namespace {

constexpr Count band_width = 4096;
constexpr Count cluster_size = 4;  // neighbouring columns, like the unknowns at a node of a mesh
constexpr double longest_over_mean = 1024;
constexpr Count x_period = 7;

template <typename T, typename Value>
HostVector<T> tabulate(Count size, const Value& value) {
  HostVector<T> values(size);
  cpu::parallel_for(size, [&](cpu::Range range) {
    for (Count i = range.begin; i < range.end; ++i) values[i] = value(i);
  });
  return values;
}

/// Pareto's distribution of index 2: at least half the mean, and in one row of 400 ten times it.
Count draw_length(double unit, Count mean, Count n) {
  const double factor = std::min(0.5 / std::sqrt(1 - unit), longest_over_mean);
  return std::min<Count>(n, std::lround(factor * static_cast<double>(mean)));
}

/// Scatters the row's entries in clusters over a band around the diagonal. Each cluster takes its
/// own part of the band's spare columns, so they ascend and never collide.
void draw_columns(Count row, Count n, cpu::Range entries, const Random& random,
                  HostVector<SparseMatrix::Index>& columns) {
  const Count width = std::min(n, std::max(band_width, entries.size()));
  const Count left = std::min(row - std::min(row, width / 2), n - width);
  const Count spare = width - entries.size();
  const Count clusters = ceil_div(entries.size(), cluster_size);
  Count skipped = 0;
  for (Count k = 0; k < entries.size(); ++k) {
    if (k % cluster_size == 0) {
      skipped = (k / cluster_size * spare + random.below(entries.begin + k, spare + 1)) / clusters;
    }
    columns[entries.begin + k] = static_cast<SparseMatrix::Index>(left + skipped + k);
  }
}

double x_for_files(Count column) { return static_cast<double>(1 + column % x_period); }

/// Whether a sum overflows depends on its order, so such a row has no one right answer.
template <typename T>
void check_range(const SparseMatrix& matrix) {
  constexpr double room_for_rounding = 0.999;
  const char* const precision = sizeof(T) == sizeof(float) ? "fp32" : "fp64";
  double largest = 0;
  double row_magnitude = 0;
  Count row = 0;
  for (const SparseMatrix::Entry& entry : matrix.entries) {
    if (entry.row != std::exchange(row, entry.row)) row_magnitude = 0;
    if (!std::isfinite(entry.value)) continue;
    largest = std::max(largest, std::abs(entry.value));
    row_magnitude += std::abs(entry.value) * x_for_files(entry.column);
    if (row_magnitude > room_for_rounding * std::numeric_limits<T>::max()) {
      throw Skipped(fmt::format("row {} may overflow {}; scale the matrix", row + 1, precision));
    }
  }
  if (largest > 0 && largest < std::numeric_limits<T>::min()) {
    throw Skipped(fmt::format("every value underflows {}; scale the matrix", precision));
  }
}

}  // namespace

template <typename T>
Problem<T> generate_problem(Count n, Count row_length, const Random& random) {
  const auto sequence = [&](std::string_view name) { return Random(random.bits(0), name); };
  const auto random_values = [&](Count size, std::string_view name) {
    return tabulate<T>(
        size, [values = sequence(name)](Count i) { return values.template centered<T>(i); });
  };
  Problem<T> problem;
  HostVector<Count>& starts = problem.row_starts;
  starts = tabulate<Count>(n + 1, [&, lengths = sequence("lengths")](Count row) {
    return draw_length(lengths.template unit<double>(row), row_length, n);
  });
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Count{0});

  problem.columns.resize(starts.back());
  problem.values = random_values(starts.back(), "values");
  problem.x = random_values(n, "x");
  cpu::parallel_for(n, [&, places = sequence("columns")](cpu::Range rows) {
    for (Count row = rows.begin; row < rows.end; ++row) {
      draw_columns(row, n, {starts[row], starts[row + 1]}, places, problem.columns);
    }
  });
  return problem;
}

template <typename T>
Problem<T> problem_of(const SparseMatrix& matrix) {
  if (matrix.rows == 0) throw Skipped("the matrix has no rows, so there is nothing to compute");
  check_range<T>(matrix);
  const auto& entries = matrix.entries;
  Problem<T> problem{
      .row_starts = HostVector<Count>(matrix.rows + 1, 0),
      .columns =
          tabulate<SparseMatrix::Index>(entries.size(), [&](Count k) { return entries[k].column; }),
      .values =
          tabulate<T>(entries.size(), [&](Count k) { return static_cast<T>(entries[k].value); }),
      .x = tabulate<T>(matrix.columns, [](Count j) { return static_cast<T>(x_for_files(j)); })};
  HostVector<Count>& starts = problem.row_starts;
  for (const SparseMatrix::Entry& entry : entries) ++starts[entry.row];
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Count{0});
  return problem;
}

template Problem<float> generate_problem(Count, Count, const Random&);
template Problem<double> generate_problem(Count, Count, const Random&);
template Problem<float> problem_of(const SparseMatrix&);
template Problem<double> problem_of(const SparseMatrix&);

}  // namespace shakedown::spmv
