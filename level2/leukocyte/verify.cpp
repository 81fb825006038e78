#include "level2/leukocyte/verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/benchmark/case.hpp"
#include "core/cpu/with_fma.hpp"

namespace shakedown::leukocyte {
namespace {

/// Values by row and column, with a border.
class Grid {
 public:
  Grid(int width, int height, int border = 0)
      : width_(width),
        height_(height),
        border_(border),
        values_(static_cast<Count>(width + 2 * border) * (height + 2 * border)) {
    std::ranges::fill(values_, 0.0);
  }

  int width() const { return width_; }
  int height() const { return height_; }
  double* operator[](int y) { return &values_[start_of(y)]; }
  const double* operator[](int y) const { return &values_[start_of(y)]; }
  double element(Count i) const { return (*this)[static_cast<int>(i / width_)][i % width_]; }

 private:
  Count start_of(int y) const {
    return static_cast<Count>(y + border_) * (width_ + 2 * border_) + border_;
  }

  int width_;
  int height_;
  int border_;
  HostVector<double> values_;
};

void for_rows(int begin, int end, const std::function<void(int)>& visit) {
  cpu::parallel_for(end - begin, [&](cpu::Range rows) {
    for (Count i = rows.begin; i < rows.end; ++i) visit(begin + static_cast<int>(i));
  });
}

SHAKEDOWN_WITH_FMA void add_point(const double* across, const double* down, Direction normal,
                                  int size, double* sum, double* squares) {
#pragma omp simd
  for (int i = 0; i < size; ++i) {
    const double outward = std::fma(across[i], normal.x, down[i] * normal.y);
    sum[i] += outward;
    squares[i] = std::fma(outward, outward, squares[i]);
  }
}

SHAKEDOWN_WITH_FMA void score_row(const Geometry& geometry, const Grid& across, const Grid& down,
                                  int y, double* scores) {
  constexpr int piece = 128;  // whose circles fit in the cache
  constexpr double points = circle_points;
  for (int first = margin; first < across.width() - margin; first += piece) {
    const int size = std::min(piece, across.width() - margin - first);
    for (const auto& circle : geometry.point) {
      double sum[piece] = {};
      double squares[piece] = {};
      for (int n = 0; n < circle_points; ++n) {
        const Offset to = circle[n];
        add_point(across[y + to.y] + first + to.x, down[y + to.y] + first + to.x,
                  geometry.outward[n], size, sum, squares);
      }
      for (int i = 0; i < size; ++i) {
        const double squared = sum[i] * sum[i];
        const double spread = std::fma(points, squares[i], -squared);
        if (spread <= 0) continue;
        scores[first + i] = std::max(scores[first + i], squared * ((points - 1) / points) / spread);
      }
    }
  }
}

Grid score_frame(const Problem& problem, const Pixel* frame) {
  const int width = problem.width;
  Grid across(width, problem.height);
  Grid down(width, problem.height);
  for_rows(1, problem.height - 1, [&](int y) {
    const Pixel* const row = frame + static_cast<Count>(y) * width;
    for (int x = 1; x < width - 1; ++x) {
      across[y][x] = row[x + 1] - row[x - 1];
      down[y][x] = row[x + width] - row[x - width];
    }
  });
  Grid scores(width, problem.height, disc_radius);
  for_rows(margin, problem.height - margin,
           [&](int y) { score_row(problem.geometry, across, down, y, scores[y]); });
  return scores;
}

/// By rows.
std::vector<Offset> points_of_disc() {
  std::vector<Offset> disc;
  for (int y = -disc_radius; y <= disc_radius; ++y) {
    for (int x = -disc_radius; x <= disc_radius; ++x) {
      if (x * x + y * y <= disc_radius * disc_radius) disc.push_back({x, y});
    }
  }
  return disc;
}

SHAKEDOWN_WITH_FMA void keep_higher(const double* from, int size, double* to) {
  for (int x = 0; x < size; ++x) to[x] = std::max(to[x], from[x]);
}

Direction gradient(const Grid& grid, int x, int y) {
  const int west = std::max(x - 1, 0);
  const int east = std::min(x + 1, grid.width() - 1);
  const int north = std::max(y - 1, 0);
  const int south = std::min(y + 1, grid.height() - 1);
  return {(grid[y][east] - grid[y][west]) / (east - west),
          (grid[south][x] - grid[north][x]) / (south - north)};
}

template <typename Value>
Grid make_grid(int width, int height, const Value& value) {
  Grid grid(width, height, 1);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) grid[y][x] = value(x, y);
  }
  return grid;
}

Grid edges_of(const Grid& image) {
  double least = std::numeric_limits<double>::max();
  double most = 0;
  const Grid strength = make_grid(image.width(), image.height(), [&](int x, int y) {
    const Direction g = gradient(image, x, y);
    const double length = std::sqrt(g.x * g.x + g.y * g.y);
    least = std::min(least, length);
    most = std::max(most, length);
    return length;
  });
  return make_grid(image.width(), image.height(), [&](int x, int y) {
    return most == least ? 0 : (strength[y][x] - least) / (most - least);
  });
}

/// Gives the sum of the changes. A difference d counts by the step function of d times the motion
/// towards that neighbour, which makes (d + |d|) / 2 ahead, (d - |d|) / 2 behind and d / 2 across.
SHAKEDOWN_WITH_FMA double flow_row(const Grid& field, const double* edges, int y, double* next) {
  const double* const north = field[y - 1];
  const double* const row = field[y];
  const double* const south = field[y + 1];
  const int width = field.width();
  double change = 0;
#pragma omp simd reduction(+ : change)
  for (int x = 0; x < width; ++x) {
    const double own = row[x];
    const double all = north[x - 1] + north[x] + north[x + 1] + row[x - 1] + row[x + 1] +
                       south[x - 1] + south[x] + south[x + 1] - 8 * own;
    const double ahead =
        std::abs(row[x + 1] - own) + std::abs(south[x] - own) + std::abs(south[x + 1] - own);
    const double behind =
        std::abs(row[x - 1] - own) + std::abs(north[x] - own) + std::abs(north[x - 1] - own);
    const double spread = own + flow_mu / flow_lambda / 2 * (all + ahead - behind);
    next[x] = spread + 1 / flow_lambda * edges[x] * (edges[x] - spread);
    change += std::abs(next[x] - own);
  }
  return change;
}

unsigned let_flow(Grid& field, unsigned most_steps) {
  const Grid edges = field;
  Grid next = field;
  const int width = field.width();
  const int height = field.height();
  for (unsigned step = 1;; ++step) {
    for (int y = 0; y < height; ++y) {
      field[y][-1] = field[y][0];
      field[y][width] = field[y][width - 1];
    }
    std::copy_n(field[0] - 1, width + 2, field[-1] - 1);
    std::copy_n(field[height - 1] - 1, width + 2, field[height] - 1);
    double change = 0;
    for (int y = 0; y < height; ++y) change += flow_row(field, edges[y], y, next[y]);
    std::swap(field, next);
    if (step == most_steps || change / (width * height) <= flow_settled) return step;
  }
}

double between_pixels(const Grid& grid, double x, double y) {
  const double a = x - std::floor(x);
  const double b = y - std::floor(y);
  const double* const upper = grid[static_cast<int>(y)] + static_cast<int>(x);
  const double* const lower = grid[static_cast<int>(y) + 1] + static_cast<int>(x);
  return (1 - b) * ((1 - a) * upper[0] + a * upper[1]) + b * ((1 - a) * lower[0] + a * lower[1]);
}

using Ring = std::array<double, snaxels>;

struct Snake {
  double x;
  double y;
  Ring radii;
  unsigned flow_steps = 0;
  unsigned steps = 0;
};

void evolve(const Problem& problem, const Grid& field, double usual_y, Snake& snake) {
  const auto part_of_direction = [&](double Direction::* part) {
    return make_grid(field.width(), field.height(), [&](int x, int y) {
      const Direction g = gradient(field, x, y);
      return g.*part / std::sqrt(g.x * g.x + g.y * g.y + faint_slope * faint_slope);
    });
  };
  const Grid rightwards = part_of_direction(&Direction::x);
  const Grid downwards = part_of_direction(&Direction::y);
  for (double change = 1; change > problem.snake_settled && snake.steps < most_snake_steps;
       ++snake.steps) {
    Ring x;
    Ring y;
    for (int i = 0; i < snaxels; ++i) {
      x[i] = snake.x + snake.radii[i] * problem.geometry.snaxel[i].x;
      y[i] = snake.y + snake.radii[i] * problem.geometry.snaxel[i].y;
      if (!(x[i] >= 0 && y[i] >= 0 && x[i] <= field.width() - 1 && y[i] <= field.height() - 1)) {
        return;
      }
    }
    double length = 0;
    double heights = 0;
    Direction force{0, 0};
    Ring outward;
    for (int i = 0; i < snaxels; ++i) {
      const double height = between_pixels(field, x[i], y[i]);
      const double right = between_pixels(rightwards, x[i], y[i]);
      const double down = between_pixels(downwards, x[i], y[i]);
      length += std::hypot(x[i] - x[(i + 1) % snaxels], y[i] - y[(i + 1) % snaxels]);
      heights += height;
      force = {force.x + right, force.y + down};
      outward[i] = height + right * (x[i] - snake.x) + down * (y[i] - snake.y);
    }
    const Snake old = snake;
    snake.x += snake_step * force.x / length;
    snake.y = (old.y + snake_step * (force.y / length + path_weight * usual_y)) /
              (1 + snake_step * path_weight);
    change = std::abs(snake.x - old.x) + std::abs(snake.y - old.y);
    for (int i = 0; i < snaxels; ++i) {
      const double push = (outward[i] - heights / length) / length + size_weight * cell_radius;
      snake.radii[i] = (old.radii[i] + snake_step * push) / (1 + snake_step * size_weight);
      change += std::abs(snake.radii[i] - old.radii[i]);
    }
  }
}

/// `path` and `radii` are one cell's, and right up to this frame.
Snake snake_in_frame(const Problem& problem, const Pixel* video, Count frame, const double* path,
                     const double* radii) {
  Snake snake{path[2 * frame - 2], path[2 * frame - 1]};
  std::copy_n(radii + (frame - 1) * snaxels, snaxels, snake.radii.begin());
  const auto column = static_cast<int>(std::floor(snake.x + 0.5));
  const auto row = static_cast<int>(std::floor(snake.y + 0.5));
  const int left = std::max(column - window_reach_x, 0);
  const int top = std::max(row - window_reach_y, 0);
  const int right = std::min(column + window_reach_x, problem.width - 1);
  const int bottom = std::min(row + window_reach_y, problem.height - 1);
  Grid field = edges_of(make_grid(right - left + 1, bottom - top + 1, [&](int x, int y) {
    return video[(frame * problem.height + top + y) * problem.width + left + x];
  }));
  snake.flow_steps = let_flow(field, problem.most_flow_steps);

  const Count remembered = std::min(frame, path_memory);
  double heights = 0;
  for (Count back = 1; back <= remembered; ++back) heights += path[2 * (frame - back) + 1];
  snake.x -= left;
  snake.y -= top;
  evolve(problem, field, heights / static_cast<double>(remembered) - top, snake);
  snake.x += left;
  snake.y += top;
  return snake;
}

/// The flow does not magnify rounding, which leaves its field within 1e-13. A faint slope makes
/// 1e-7 of that in a direction, and a snake moves by a small part of its directions.
constexpr double snake_tolerance = 1e-6;

template <typename T>
std::vector<T> fetch(Case& test, DeviceSpan<T> output) {
  std::vector<T> host;
  test.verify(output, [&](std::span<const T> found) { host.assign(found.begin(), found.end()); });
  return host;
}

}  // namespace

std::vector<std::int32_t> verify_detection(Case& test, const Problem& problem, const Pixel* video,
                                           const Detection& found) {
  const Grid scores = score_frame(problem, video);
  test.verify_each(found.scores, [&](Count i) { return scores.element(i); });

  const std::vector<Offset> disc = points_of_disc();
  Grid dilated(problem.width, problem.height);
  for_rows(0, problem.height, [&](int y) {
    for (const Offset& to : disc) keep_higher(scores[y + to.y] + to.x, problem.width, dilated[y]);
  });
  test.verify_each(found.dilated, [&](Count i) { return dilated.element(i); });

  std::vector<std::int32_t> centres;
  for (int y = 0; y < problem.height; ++y) {
    for (int x = 0; x < problem.width; ++x) {
      if (scores[y][x] <= threshold || scores[y][x] < dilated[y][x]) continue;
      const auto first = std::ranges::find_if(
          disc, [&](Offset to) { return scores[y + to.y][x + to.x] == scores[y][x]; });
      if (first->x == 0 && first->y == 0) centres.insert(centres.end(), {x, y});
    }
  }
  test.verify_each(found.count, [&](Count) { return static_cast<unsigned>(centres.size() / 2); });
  if (found.centres.size() != centres.size()) {
    throw WrongResult(fmt::format("{} cells were found in set-up, but there are {}",
                                  found.centres.size() / 2, centres.size() / 2));
  }
  if (!centres.empty()) test.verify_each(found.centres, [&](Count i) { return centres[i]; });
  return centres;
}

void verify_tracks(Case& test, const Problem& problem, const Pixel* video,
                   std::span<const std::int32_t> centres, const Tracks& tracks) {
  const std::vector<double> paths = fetch(test, tracks.paths);
  const std::vector<double> radii = fetch(test, tracks.radii);
  const std::vector<std::uint32_t> steps = fetch(test, tracks.steps);
  const auto verify_frame = [&](Count cell, Count frame) {
    const Count first = cell * problem.frames;
    Snake due{static_cast<double>(centres[2 * cell]), static_cast<double>(centres[2 * cell + 1])};
    due.radii.fill(cell_radius);
    if (frame > 0) {
      due = snake_in_frame(problem, video, frame, &paths[2 * first], &radii[snaxels * first]);
    }
    const auto expect = [&](const char* what, double found, double value) {
      if (matches(found, {value, frame > 0 ? snake_tolerance : 0})) return;
      throw WrongResult(fmt::format("cell {} in frame {} has {} of {}, expected {}", cell, frame,
                                    what, found, value));
    };
    const Count at = first + frame;
    expect("a count of flow steps", steps[2 * at], due.flow_steps);
    expect("a count of snake steps", steps[2 * at + 1], due.steps);
    expect("an x", paths[2 * at], due.x);
    expect("a y", paths[2 * at + 1], due.y);
    for (int i = 0; i < snaxels; ++i) expect("a radius", radii[at * snaxels + i], due.radii[i]);
  };
  cpu::parallel_for(centres.size() / 2, [&](cpu::Range cells) {
    for (Count cell = cells.begin; cell < cells.end; ++cell) {
      for (Count frame = 0; frame < problem.frames; ++frame) verify_frame(cell, frame);
    }
  });
}

}  // namespace shakedown::leukocyte
