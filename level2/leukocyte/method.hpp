#pragma once

#include <cmath>

#include "level2/leukocyte/leukocyte.hpp"

// The arithmetic that the CPU and GPU kernels share. What calls <cmath> is a template, as it could
// not otherwise be constexpr, which is what lets a GPU call it.
namespace shakedown::leukocyte {

template <typename T>
constexpr T lower(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
constexpr T higher(T a, T b) {
  return a > b ? a : b;
}
/// NaN gives `least`.
template <typename T>
constexpr T within(T value, T least, T most) {
  return lower(higher(value, least), most);
}

/// At each point of a circle, in order:
///
///     along = fma(gradient.x, outward.x, gradient.y * outward.y)
///     sum += along;  squares = fma(along, along, squares)
///
/// Every back end rounds exactly so, and so finds the same cells even where scores all but tie.
template <typename T>
constexpr T score_of(T sum, T squares) {
  constexpr T points = circle_points;
  const T spread = std::fma(points, squares, -(sum * sum));
  return spread > 0 ? sum * sum * ((points - 1) / points) / spread : 0;
}

/// How far the disc goes up and down, so far to the side of its centre.
constexpr int disc_reach(int across) {
  int reach = 0;
  for (int y = 1; y <= disc_radius; ++y) {
    if (y * y + across * across <= disc_radius * disc_radius) reach = y;
  }
  return reach;
}

/// `score` points into the scores of a frame, and only one outside the margin can pass.
constexpr bool is_cell(const double* score, double dilated, std::ptrdiff_t width) {
  if (*score <= threshold || *score != dilated) return false;
  for (int up = 0; up <= disc_radius; ++up) {
    const int reach = disc_reach(up);
    for (int x = -reach; x <= (up == 0 ? -1 : reach); ++x) {
      if (score[x - up * width] == *score) return false;
    }
  }
  return true;
}

inline constexpr int widest_window = 2 * window_reach_x + 1;
inline constexpr int tallest_window = 2 * window_reach_y + 1;

/// It is within the frame whatever the centre, which a faulty device may have lost.
struct Window {
  constexpr Window(double x, double y, int frame_width, int frame_height) {
    const auto column = static_cast<int>(within(x + 0.5, 0.0, frame_width - 1.0));
    const auto row = static_cast<int>(within(y + 0.5, 0.0, frame_height - 1.0));
    left = higher(column - window_reach_x, 0);
    top = higher(row - window_reach_y, 0);
    width = lower(column + window_reach_x + 1, frame_width) - left;
    height = lower(row + window_reach_y + 1, frame_height) - top;
  }

  constexpr bool holds(double x, double y) const {
    return x >= 0 && x <= width - 1 && y >= 0 && y <= height - 1;
  }

  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
};

/// The values in a window, from its top left corner.
template <typename T>
struct Surface {
  const T* values;
  int pitch;
  Window window;

  constexpr double at(int x, int y) const { return values[y * pitch + x]; }

  /// Central differences, which are one-sided at the window's edges.
  constexpr Direction slope(int x, int y) const {
    const int left = higher(x - 1, 0);
    const int right = lower(x + 1, window.width - 1);
    const int up = higher(y - 1, 0);
    const int down = lower(y + 1, window.height - 1);
    return {(at(right, y) - at(left, y)) * (right - left == 2 ? 0.5 : 1),
            (at(x, down) - at(x, up)) * (down - up == 2 ? 0.5 : 1)};
  }

  constexpr double steepness(int x, int y) const {
    const Direction d = slope(x, y);
    return std::sqrt(d.x * d.x + d.y * d.y);
  }
};

/// The factor that takes a window's edges to between 0 and 1.
constexpr double edge_scale(double faintest, double strongest) {
  return strongest > faintest ? 1 / (strongest - faintest) : 0;
}

struct Three {
  double left;
  double middle;
  double right;
};

/// A pixel takes from neighbours ahead of it only where they are higher, from those behind only
/// where they are lower, and half as much from those across the motion. It is then drawn to its
/// edge.
constexpr double flowed(Three above, Three here, Three below, double edge) {
  constexpr double rate = flow_mu / flow_lambda;
  const double own = here.middle;
  const double behind = lower(above.left, own) + lower(above.middle, own) + lower(here.left, own);
  const double ahead =
      higher(here.right, own) + higher(below.middle, own) + higher(below.right, own);
  const double taken = behind + ahead + 0.5 * (above.right + below.left);
  const double spread = (1 - 7 * rate) * own + rate * taken;
  return spread - edge * (1 / flow_lambda) * (spread - edge);
}

/// The height of the field, and the direction in which it rises.
struct Pull {
  double height = 0;
  double x = 0;
  double y = 0;
};

/// Between the four pixels round a point that the window holds.
template <typename T>
constexpr Pull pull_at(const Surface<T>& field, double x, double y) {
  const int left = lower(static_cast<int>(x), field.window.width - 2);
  const int top = lower(static_cast<int>(y), field.window.height - 2);
  Pull pull;
  for (int corner = 0; corner < 4; ++corner) {
    const int right = corner % 2;
    const int down = corner / 2;
    const double share =
        (right == 1 ? x - left : left + 1 - x) * (down == 1 ? y - top : top + 1 - y);
    const Direction d = field.slope(left + right, top + down);
    const double weight = share / std::sqrt(d.x * d.x + d.y * d.y + faint_slope * faint_slope);
    pull.height += share * field.at(left + right, top + down);
    pull.x += weight * d.x;
    pull.y += weight * d.y;
  }
  return pull;
}

/// `mean` is the sum of the snaxels' pulls over the snake's length.
constexpr Direction moved_centre(Direction centre, Pull mean, double usual_y) {
  constexpr double hold = snake_step * path_weight;
  return {centre.x + snake_step * mean.x,
          (centre.y + snake_step * mean.y + hold * usual_y) * (1 / (1 + hold))};
}

constexpr double moved_radius(double radius, Direction outward, Pull own, Pull mean,
                              double per_length) {
  constexpr double hold = snake_step * size_weight;
  const double push = own.height - mean.height + radius * (own.x * outward.x + own.y * outward.y);
  return (radius + snake_step * push * per_length + hold * cell_radius) * (1 / (1 + hold));
}

/// The mean y of a cell's path in the frames just before this one.
constexpr double usual_y(const double* path, Count frame) {
  const Count remembered = lower(frame, Count{path_memory});
  double sum = 0;
  for (Count i = frame - remembered; i < frame; ++i) sum += path[2 * i + 1];
  return sum / static_cast<double>(remembered);
}

}  // namespace shakedown::leukocyte
