#pragma once

#include <cstdint>

#include "core/device/kernel.hpp"

// Finds white blood cells in the first frame of a video, after Dong, Ray and Acton, and follows
// them through the others, after Ray and Acton. The constants are Rodinia's, and all is in fp64.
namespace shakedown::leukocyte {

using Pixel = std::uint16_t;

// A pixel's score is the best, over some circles round it, of the squared mean of the outward
// gradient over its variance: the gradient inverse coefficient of variation (GICOV), squared.
inline constexpr int circles = 7;
inline constexpr int circle_points = 150;
inline constexpr int smallest_circle = 8;
inline constexpr int circle_spacing = 2;
inline constexpr int largest_circle = smallest_circle + (circles - 1) * circle_spacing;
inline constexpr int margin = largest_circle + 2;  ///< in which pixels score 0
// A cell is where the score passes the threshold and is the first of the highest in a disc.
inline constexpr double threshold = 1.8 * 1.8;
inline constexpr int disc_radius = 12;

// In a window round each cell, edges flow out into a field that favours motion to the right and
// down: the motion gradient vector flow.
inline constexpr int window_reach_x = 40;
inline constexpr int window_reach_y = 20;
inline constexpr double flow_mu = 0.5;
inline constexpr double flow_lambda = 8 * flow_mu + 1;
inline constexpr double flow_settled = 1e-5;  ///< the mean change of a step

// A snake, which is a centre and some radii, climbs that field. It is held to a cell's size, and to
// its recent height in the frame.
inline constexpr int snaxels = 20;
inline constexpr double cell_radius = 10;
inline constexpr double snake_step = 0.2;
inline constexpr double size_weight = 0.2;
inline constexpr double path_weight = 0.05;
inline constexpr Count path_memory = 10;  ///< frames
inline constexpr unsigned most_snake_steps = 1000;
/// A slope of the field far below this has no direction. Rodinia divides by zero there.
inline constexpr double faint_slope = 1e-6;

struct Direction {
  double x;
  double y;
};

struct Offset {
  int x;
  int y;
};

/// Made once on the host, as back ends would round sines differently.
struct Geometry {
  Direction outward[circle_points];
  Offset point[circles][circle_points];
  Direction snaxel[snaxels];
};

struct Problem {
  int width;
  int height;
  Count frames;
  unsigned most_flow_steps;
  double snake_settled;  ///< the sum of a step's changes
  Geometry geometry;
};

struct Detection {
  DeviceSpan<double> scores;
  DeviceSpan<double> dilated;        ///< the highest score in the disc round each pixel
  DeviceSpan<std::uint32_t> count;   ///< of the cells
  DeviceSpan<std::int32_t> centres;  ///< x and y of as many as fit, by rows
};

/// Each is by cell and then by frame.
struct Tracks {
  DeviceSpan<double> paths;         ///< x and y
  DeviceSpan<double> radii;         ///< of each snaxel
  DeviceSpan<std::uint32_t> steps;  ///< of the flow, and of the snake
};

/// No two cells are in one square of this side.
inline constexpr int lone_square = 9;
static_assert(2 * (lone_square - 1) * (lone_square - 1) <= disc_radius * disc_radius);
constexpr Count most_cells(const Problem& problem) {
  return ceil_div(problem.width, lone_square) * ceil_div(problem.height, lone_square);
}

struct Detect : Kernel<void(DeviceSpan<const Pixel> video, const Detection&, Stream&), Problem> {};

struct Track : Kernel<void(DeviceSpan<const Pixel> video, DeviceSpan<const std::int32_t> centres,
                           const Tracks&, Stream&),
                      Problem> {};

}  // namespace shakedown::leukocyte
