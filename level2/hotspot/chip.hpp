#pragma once

#include <algorithm>

#include "level2/hotspot/hotspot.hpp"

// Rodinia's thermal model of a silicon chip, with the time step of its CUDA version. Units are SI.
namespace shakedown::hotspot {

inline constexpr double chip_side = 0.016;
inline constexpr double chip_thickness = 0.0005;
inline constexpr double conductivity = 100;
inline constexpr double capacity_per_area = 0.5 * 1.75e6 * chip_thickness;
inline constexpr double ambient_temperature = 80;
inline constexpr double peak_power_density = 3e6;
/// The time in which the peak power heats a cell by a thousandth of a degree.
inline constexpr double time_step = 0.001 * capacity_per_area / peak_power_density;

constexpr Weights<double> weights_of_cell(double area) {
  const double rise_per_watt = time_step / (capacity_per_area * area);
  const double to_neighbour = rise_per_watt * 2 * conductivity * chip_thickness;
  const double to_ambient = rise_per_watt * conductivity * area / chip_thickness;
  return {.own = 1 - 4 * to_neighbour - to_ambient,
          .neighbour = to_neighbour,
          .power = rise_per_watt,
          .ambient = to_ambient * ambient_temperature};
}

constexpr double area_of_cell_on_chip(Count n) {
  const double side = chip_side / static_cast<double>(n);
  return side * side;
}

/// On a finer grid a cell gives away more heat in a step than it has, and the steps diverge.
inline constexpr Count finest_stable_grid = 1385;
static_assert(weights_of_cell(area_of_cell_on_chip(finest_stable_grid)).own > 0);
static_assert(weights_of_cell(area_of_cell_on_chip(finest_stable_grid + 1)).own < 0);

/// Past the finest stable grid, cells keep their size and the chip grows.
constexpr double cell_area(Count n) {
  return area_of_cell_on_chip(std::min(n, finest_stable_grid));
}

constexpr double peak_cell_power(Count n) { return peak_power_density * cell_area(n); }

template <typename T>
constexpr Weights<T> weights_of_grid(Count n) {
  const Weights<double> exact = weights_of_cell(cell_area(n));
  return {static_cast<T>(exact.own), static_cast<T>(exact.neighbour), static_cast<T>(exact.power),
          static_cast<T>(exact.ambient)};
}

}  // namespace shakedown::hotspot
