#include "level2/pathfinder/pathfinder.hpp"

#include <algorithm>

#include "core/benchmark/case.hpp"
#include "core/benchmark/time_split.hpp"
#include "core/io/fields.hpp"
#include "core/io/line_reader.hpp"
#include "level2/whole_table.hpp"

namespace shakedown::pathfinder {
namespace {

constexpr Count most_cost = std::numeric_limits<Cost>::max();
constexpr Count most_rows = Count{1} << 20U;
constexpr Count most_weight = most_cost / most_rows;
constexpr Count heaviest_byte = std::numeric_limits<std::uint8_t>::max();
constexpr TableLimits file_limits{.rows = most_rows,
                                  .columns = Count{1} << 19U,
                                  .numbers = Count{1} << 26U,
                                  .magnitude = most_cost};

WholeTable read_wall(const std::string& path) {
  WholeTable table = read_whole_table(path, file_limits, -file_limits.magnitude);
  const NumberTable& wall = table.numbers;
  double dearest = 0;
  for (Count row = 0; row < wall.rows; ++row) {
    double heaviest = 0;
    for (Count j = 0; j < wall.columns; ++j)
      heaviest = std::max(heaviest, std::abs(wall.at(row, j)));
    dearest += heaviest;
    if (dearest > most_cost) {
      throw wall.error(row, fmt::format("by this row, the cost of a path could pass the limit of "
                                        "{}; scale the weights down",
                                        most_cost));
    }
  }
  return table;
}

/// A row at a time, with no halo.
template <typename Weight>
HostVector<Cost> sweep_plainly(const Problem& problem, const HostVector<Weight>& wall) {
  constexpr Count columns_for_a_thread = 1 << 16;
  const Count last = problem.columns - 1;
  HostVector<Cost> costs(problem.columns);
  HostVector<Cost> above(problem.columns);
  std::copy_n(wall.begin(), problem.columns, costs.begin());
  for (Count row = 1; row < problem.rows; ++row) {
    above.swap(costs);
    const Weight* const weights = &wall[row * problem.columns];
    const auto step = [&](cpu::Range range) {
      for (Count j = range.begin; j < range.end; ++j) {
        costs[j] = weights[j] +
                   std::min({above[j > 0 ? j - 1 : j], above[j], above[j < last ? j + 1 : j]});
      }
    };
    cpu::parallel_for(problem.columns, step, columns_for_a_thread);
  }
  return costs;
}

template <typename Weight, typename Value>
void solve(Case& test, const Problem& problem, const Value& value) {
  const Shape shape{problem.rows, problem.columns};
  HostVector<Weight> weights(shape.size());
  cpu::parallel_for(weights.size(), [&](cpu::Range range) {
    for (Count i = range.begin; i < range.end; ++i) weights[i] = static_cast<Weight>(value(i));
  });
  const auto wall = test.input<Weight>("wall", shape, [&](Count i) { return weights[i]; });
  const auto costs = test.output<Cost>("costs", problem.columns);
  const auto find_paths = test.kernel<FindPaths<Weight>>(problem);

  const Timing time = test.time([&](Stream& stream) { find_paths(wall, costs, stream); });

  const HostVector<Cost> expected = sweep_plainly(problem, weights);
  test.verify_each(costs, [&](Count j) { return expected[j]; });
  test.report_rate("rate", static_cast<double>(shape.size()) / 1e9, time);
}

void run_pathfinder(Case& test) {
  const bool is_generated = test.files().empty();
  const WholeTable table = is_generated ? WholeTable{} : read_wall(test.files()[0]);
  if (table.had_ids) test.add_caveat(ids_caveat);
  const NumberTable& file = table.numbers;
  const Problem problem = is_generated ? Problem{test.count("rows"), test.count("n")}
                                       : Problem{file.rows, file.columns};
  const Count heaviest = is_generated ? test.count("heaviest") : 0;
  const auto weight = [&, random = test.random("wall")](Count i) {
    if (!is_generated) return static_cast<Cost>(file.values[i]);
    return static_cast<Cost>((random.bits(i) >> 32U) * (heaviest + 1) >> 32U);
  };
  const auto is_byte = [](double value) { return value >= 0 && value <= heaviest_byte; };
  if (heaviest <= heaviest_byte && std::ranges::all_of(file.values, is_byte)) {
    solve<std::uint8_t>(test, problem, weight);
  } else {
    solve<Cost>(test, problem, weight);
  }
}

/// The wall is beyond the cache.
Count automatic_columns(const Model& model, const Params& params) {
  constexpr Count multiple = 1024;
  return round_up(ceil_div(model.bytes_beyond_cache(), params.count("rows")), multiple);
}

/// Lists of edges and of points are tables of numbers too, but narrow ones or not whole.
bool looks_like_wall(const std::string& path) {
  constexpr Count fewest_columns = 8;
  try {
    LineReader lines(path);
    std::string_view line = lines.next().value_or("");
    Count columns = 0;
    for (auto field = take_field(line); !field.empty(); field = take_field(line), ++columns) {
      if (field.find_first_not_of("-0123456789") != field.npos) return false;
    }
    return columns >= fewest_columns;
  } catch (const InputError&) {
    return false;
  }
}

const Registration registration{{
    .name = "level2.pathfinder",
    .summary = "The cheapest paths down a grid of weights (dynamic programming)",
    .parameters =
        {count("n", "Columns of the grid",
               {.tiny = 480,
                .small = 100'000,
                .medium = 1 << 20,
                .large = 1 << 24,
                .automatic = automatic_columns,
                .most = Count{1} << 32U}),
         count("rows", "Rows of the grid",
               {.tiny = 34, .small = 100, .medium = 256, .large = 256, .most = most_rows}),
         count("heaviest", "The largest weight; up to 255, a weight takes one byte, and else four",
               {.tiny = heaviest_byte, .small = 9, .medium = 9, .large = 9, .most = most_weight})},
    .metrics = with_time_split({rate_metric("Gcell/s", "n x rows / time")}),
    .input = Input{.help = "A table of whole numbers as text or CSV, with a row on each line",
                   .replaces = {"n", "rows", "heaviest"},
                   .recognises = looks_like_wall,
                   .check = [](const std::vector<std::string>& paths) { read_wall(paths[0]); }},
    .counts_transfers = true,
    .run = run_pathfinder,
}};

}  // namespace
}  // namespace shakedown::pathfinder
