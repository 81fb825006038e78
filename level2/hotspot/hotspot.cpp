#include "level2/hotspot/hotspot.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "core/benchmark/case.hpp"
#include "core/benchmark/time_split.hpp"
#include "core/io/square_grid.hpp"
#include "level2/hotspot/chip.hpp"
#include "level2/hotspot/reference.hpp"

namespace shakedown::hotspot {
namespace {

/// The largest value keeps every step within the range of fp32.
constexpr GridLimits file_limits{.side = 8192, .magnitude = 1e30};

struct Files {
  SquareGrid temperature;
  SquareGrid power;
};

double mean(const SquareGrid& grid) {
  return std::reduce(grid.values.begin(), grid.values.end()) /
         static_cast<double>(grid.values.size());
}

Files read_files(const std::vector<std::string>& paths) {
  if (paths.size() != 2) throw UsageError("hotspot takes two files: temperature, then power");
  Files files{read_square_grid(paths[0], file_limits), read_square_grid(paths[1], file_limits)};
  const auto& [temperature, power] = files;
  if (power.side != temperature.side) {
    throw InputError(paths[1], fmt::format("the power grid is {0} x {0}, but the temperature grid "
                                           "in {1} is {2} x {2}; they must be the same size",
                                           power.side, paths[0], temperature.side));
  }
  if (power.values == temperature.values) {
    throw InputError(paths[1],
                     "holds the same values as " + paths[0] + "; give temperature, then power");
  }
  if (mean(power) > std::max(mean(temperature), peak_cell_power(power.side))) {
    throw InputError(paths[1],
                     fmt::format("its mean of {:.4g} is too high for the watts of a cell, and that "
                                 "of {} is only {:.4g}: the files look swapped; give temperature, "
                                 "then power",
                                 mean(power), paths[0], mean(temperature)));
  }
  return files;
}

template <typename T>
struct Chip {
  Count n;
  HostVector<T> temperature;
  HostVector<T> power;
};

template <typename T, typename Value>
HostVector<T> make_grid(Count n, const Value& value) {
  HostVector<T> grid(checked_product({n, n}));
  cpu::parallel_for(grid.size(), [&](cpu::Range range) {
    for (Count i = range.begin; i < range.end; ++i) grid[i] = static_cast<T>(value(i));
  });
  return grid;
}

template <typename T>
Chip<T> read_chip(const std::vector<std::string>& paths) {
  const Files files = read_files(paths);
  const Count n = files.temperature.side;
  return {n, make_grid<T>(n, [&](Count i) { return files.temperature.values[i]; }),
          make_grid<T>(n, [&](Count i) { return files.power.values[i]; })};
}

/// Cells are independent and far apart in temperature, so that a wrong neighbour shows.
template <typename T>
Chip<T> generate_chip(const Case& test) {
  constexpr double coolest = 280;
  constexpr double spread = 128;
  const Count n = test.count("n");
  const Random heat = test.random("initial_temperature");
  const Random load = test.random("power");
  const double peak = peak_cell_power(n);
  return {n, make_grid<T>(n, [&](Count i) { return coolest + spread * heat.unit<double>(i); }),
          make_grid<T>(n, [&](Count i) { return peak * load.unit<double>(i); })};
}

template <typename T>
void run_hotspot(Case& test) {
  Chip<T> chip = test.files().empty() ? generate_chip<T>(test) : read_chip<T>(test.files());
  const Problem<T> problem{chip.n, test.count("steps"), weights_of_grid<T>(chip.n)};
  const Shape shape{chip.n, chip.n};
  const auto temperature_at = [&](Count i) { return chip.temperature[i]; };
  const auto initial = test.input<T>("initial_temperature", shape, temperature_at);
  const auto power = test.input<T>("power", shape, [&](Count i) { return chip.power[i]; });
  const auto temperature = test.output<T>("temperature", shape);
  const auto simulate = test.kernel<Simulate<T>>(problem);

  const Timing time =
      test.time([&](Stream& stream) { simulate(initial, power, temperature, stream); });

  // To the bit: over many steps in fp32, a sound tolerance grows larger than the effect of one.
  simulate_plainly(problem, chip.power, chip.temperature);
  test.verify_each(temperature, temperature_at);
  const double updates = static_cast<double>(shape.size()) * static_cast<double>(problem.steps);
  test.report_rate("rate", updates / 1e9, time);
}

/// The three arrays together are beyond the cache.
Count automatic_side(const Model& model, const Params& params) {
  constexpr Count multiple = 256;
  const Count cells = ceil_div(beyond_cache(model, params), 3);
  return round_up(static_cast<Count>(std::ceil(std::sqrt(static_cast<double>(cells)))), multiple);
}

const Registration registration{{
    .name = "level2.hotspot",
    .summary = "Rodinia's thermal simulation of a chip (structured grid)",
    .parameters = {precision({"fp32", "fp64"}),
                   count("n", "Cells along each side of the grid",
                         {.tiny = 40,
                          .small = 1024,
                          .medium = 4096,
                          .large = 16384,
                          .automatic = automatic_side,
                          .most = 1 << 20}),
                   count("steps", "Time steps",
                         {.tiny = 10, .small = 16, .medium = 16, .large = 16, .most = 1'000'000})},
    .metrics = with_time_split({rate_metric("Gcell/s", "n x n x steps / time")}),
    .input = Input{.help = "Two square grids as Rodinia saves them: temperature, then power",
                   .files = 2,
                   .replaces = {"n"},
                   .recognises = looks_like_grid,
                   .check = [](const std::vector<std::string>& paths) { read_files(paths); }},
    .counts_transfers = true,
    .run = by_precision(run_hotspot<float>, run_hotspot<double>),
}};

}  // namespace
}  // namespace shakedown::hotspot
