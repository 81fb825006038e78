// Detection goes by tiles whose gradients stay in cache, scoring a few vectors of neighbouring
// pixels at once; loads limit it. In tracking, threads take whole cells as they come free, and
// nearly all the time goes on the flow, whose arithmetic is the limit. The compiler vectorises the
// other loops for each of Highway's targets.
#include <algorithm>
#include <atomic>
#include <vector>

#include "core/cpu/threads.hpp"
#include "level2/leukocyte/method.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/leukocyte/leukocyte_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::leukocyte::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Calls `work(item, scratch)` for each item, with a Scratch for each thread.
template <typename Scratch, typename Work>
void share_out(Count items, const Buffer<Scratch>& scratch, const Work& work) {
  std::atomic<Count> next = 0;
  cpu::parallel_for(scratch.span().size(), [&](cpu::Range mine) {
    for (Count item = next++; item < items; item = next++) work(item, scratch.span()[mine.begin]);
  });
}

struct Tile {
  static constexpr int width = 64;
  static constexpr int height = 32;
  static constexpr int pitch = width + 2 * largest_circle;
  static constexpr int rows = height + 2 * largest_circle;

  double gradient_x[rows * pitch];
  double gradient_y[rows * pitch];
};

/// Only where the processor has the instruction does hn::MulAdd round once, as scores require.
#if HWY_NATIVE_FMA
using Tag = hn::CappedTag<double, 8>;
using Vector = hn::Vec<Tag>;
HWY_INLINE Vector fused(Vector a, Vector b, Vector c) { return hn::MulAdd(a, b, c); }
#else
using Tag = hn::CappedTag<double, 1>;
using Vector = hn::Vec<Tag>;
HWY_INLINE Vector fused(Vector a, Vector b, Vector c) {
  return hn::Set(Tag{}, std::fma(hn::GetLane(a), hn::GetLane(b), hn::GetLane(c)));
}
#endif

/// Enough to hide the latency of a sum, and few enough to stay in registers.
constexpr int chains = 4;
constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag{}));
constexpr int run = chains * lanes;

HWY_FLATTEN void score_run(const Geometry& geometry, const Tile& tile, int first, double* best) {
  const Tag tag;
  std::fill_n(best, run, 0.0);
  for (const auto& circle : geometry.point) {
    Vector sums[chains];
    Vector squares[chains];
    for (int k = 0; k < chains; ++k) sums[k] = squares[k] = hn::Zero(tag);
    for (int n = 0; n < circle_points; ++n) {
      const int at = first + circle[n].y * Tile::pitch + circle[n].x;
      const Vector cosine = hn::Set(tag, geometry.outward[n].x);
      const Vector sine = hn::Set(tag, geometry.outward[n].y);
      HWY_UNROLL(chains)
      for (int k = 0; k < chains; ++k) {
        const Vector x = hn::LoadU(tag, tile.gradient_x + at + k * lanes);
        const Vector y = hn::LoadU(tag, tile.gradient_y + at + k * lanes);
        const Vector along = fused(x, cosine, hn::Mul(y, sine));
        sums[k] = hn::Add(sums[k], along);
        squares[k] = fused(along, along, squares[k]);
      }
    }
    double totals[2][run];
    for (int k = 0; k < chains; ++k) {
      hn::StoreU(sums[k], tag, totals[0] + k * lanes);
      hn::StoreU(squares[k], tag, totals[1] + k * lanes);
    }
    for (int k = 0; k < run; ++k) best[k] = higher(best[k], score_of(totals[0][k], totals[1][k]));
  }
}

void score_tile(const Problem& problem, const Pixel* frame, int left, int top, Tile& tile,
                double* scores) {
  const int columns = std::min(Tile::width, problem.width - margin - left);
  const int rows = std::min(Tile::height, problem.height - margin - top);
  const std::ptrdiff_t width = problem.width;
  const int loaded = columns + 2 * largest_circle;
  for (int y = 0; y < rows + 2 * largest_circle; ++y) {
    const Pixel* const from = frame + (top + y - largest_circle) * width + left - largest_circle;
    for (int x = 0; x < Tile::pitch; ++x) {
      tile.gradient_x[y * Tile::pitch + x] = x < loaded ? from[x + 1] - from[x - 1] : 0;
      tile.gradient_y[y * Tile::pitch + x] = x < loaded ? from[x + width] - from[x - width] : 0;
    }
  }
  for (int x = 0; x < columns; x += run) {
    for (int y = 0; y < rows; ++y) {
      double best[run];
      score_run(problem.geometry, tile, (y + largest_circle) * Tile::pitch + x + largest_circle,
                best);
      std::copy_n(best, std::min(run, columns - x), scores + (top + y) * width + left + x);
    }
  }
}

/// From the disc's sides inwards, each of its columns is the one before, made taller.
void dilate_row(const Problem& problem, const double* scores, int y, double* to) {
  const std::ptrdiff_t width = problem.width;
  std::vector<double> padded(width + 2 * disc_radius);
  double* const column = &padded[disc_radius];
  std::fill_n(to, width, 0.0);
  for (int across = disc_radius, reach = 0; across >= 0; --across) {
    for (; reach <= disc_reach(across); ++reach) {
      const double* const above = scores + std::max(y - reach, 0) * width;
      const double* const below = scores + std::min(y + reach, problem.height - 1) * width;
      for (int x = 0; x < width; ++x) column[x] = higher(column[x], higher(above[x], below[x]));
    }
    for (int x = 0; x < width; ++x) {
      to[x] = higher(to[x], higher(column[x - across], column[x + across]));
    }
  }
}

void find_cells(const Problem& problem, const Detection& found) {
  const Count width = problem.width;
  std::vector<std::vector<int>> in_row(problem.height);
  cpu::parallel_for(in_row.size(), [&](cpu::Range rows) {
    for (Count y = rows.begin; y < rows.end; ++y) {
      double* const dilated = &found.dilated[y * width];
      dilate_row(problem, found.scores.data(), static_cast<int>(y), dilated);
      for (int x = 0; x < problem.width; ++x) {
        if (is_cell(&found.scores[y * width + x], dilated[x], problem.width))
          in_row[y].push_back(x);
      }
    }
  });
  Count count = 0;
  for (int y = 0; y < problem.height; ++y) {
    for (const int x : in_row[y]) {
      if (2 * count < found.centres.size()) {
        found.centres[2 * count] = x;
        found.centres[2 * count + 1] = y;
      }
      ++count;
    }
  }
  found.count[0] = static_cast<std::uint32_t>(count);
}

Detect::Call prepare_detect(Device& device, const Problem& problem) {
  const Buffer<Tile> tiles(device, cpu::thread_count());
  const Count across = ceil_div(problem.width - 2 * margin, Tile::width);
  const Count down = ceil_div(problem.height - 2 * margin, Tile::height);
  return [=](DeviceSpan<const Pixel> video, const Detection& found, Stream& /*stream*/) {
    cpu::parallel_for(found.scores.size(), [&](cpu::Range mine) {
      std::fill_n(&found.scores[mine.begin], mine.size(), 0.0);
    });
    share_out(across * down, tiles, [&](Count i, Tile& tile) {
      score_tile(problem, video.data(), margin + static_cast<int>(i % across) * Tile::width,
                 margin + static_cast<int>(i / across) * Tile::height, tile, found.scores.data());
    });
    find_cells(problem, found);
  };
}

/// Each grid has a border that repeats the window's edge, and its rows begin on cache lines.
struct Fields {
  static constexpr int line = 8;
  static constexpr int pitch = static_cast<int>(round_up(widest_window + 2, line));
  static constexpr int origin = pitch + line;
  static constexpr int size = origin + (tallest_window + 1) * pitch;

  alignas(line * sizeof(double)) double edges[size];
  double flow[2][size];
};

void repeat_edge(const Window& window, double* field) {
  for (int y = 0; y < window.height; ++y) {
    double* const row = field + y * Fields::pitch;
    row[-1] = row[0];
    row[window.width] = row[window.width - 1];
  }
  double* const last = field + (window.height - 1) * Fields::pitch;
  std::copy_n(field - 1, window.width + 2, field - 1 - Fields::pitch);
  std::copy_n(last - 1, window.width + 2, last - 1 + Fields::pitch);
}

void find_edges(const Surface<Pixel>& image, double* edges, double* field) {
  double faintest = image.steepness(0, 0);
  double strongest = faintest;
  for (int y = 0; y < image.window.height; ++y) {
    for (int x = 0; x < image.window.width; ++x) {
      const double edge = edges[y * Fields::pitch + x] = image.steepness(x, y);
      faintest = lower(faintest, edge);
      strongest = higher(strongest, edge);
    }
  }
  const double scale = edge_scale(faintest, strongest);
  for (int y = 0; y < image.window.height; ++y) {
    for (int i = y * Fields::pitch; i < y * Fields::pitch + image.window.width; ++i) {
      field[i] = edges[i] = (edges[i] - faintest) * scale;
    }
  }
}

/// Gives the mean change.
HWY_FLATTEN double step_flow(const Window& window, const double* edges, const double* from,
                             double* to) {
  const int width = window.width;
  double changes[widest_window] = {};
  for (int y = 0; y < window.height; ++y) {
    const std::ptrdiff_t first = y * Fields::pitch;
#pragma omp simd
    for (int x = 0; x < width; ++x) {
      const double* const here = from + first + x;
      const auto three = [](const double* at) { return Three{at[-1], at[0], at[1]}; };
      const double next = flowed(three(here - Fields::pitch), three(here),
                                 three(here + Fields::pitch), edges[first + x]);
      changes[x] += std::abs(next - *here);
      to[first + x] = next;
    }
  }
  double total = 0;
  for (const double change : changes) total += change;
  return total / (width * window.height);
}

/// `centre` and `usual` are from the window's corner. Gives the steps taken.
HWY_FLATTEN unsigned move_snake(const Problem& problem, const Surface<double>& field, double usual,
                                Direction& centre, double* radii) {
  const Geometry& geometry = problem.geometry;
  for (unsigned step = 0; step < most_snake_steps; ++step) {
    Direction points[snaxels];
    for (int i = 0; i < snaxels; ++i) {
      points[i] = {centre.x + radii[i] * geometry.snaxel[i].x,
                   centre.y + radii[i] * geometry.snaxel[i].y};
      if (!field.window.holds(points[i].x, points[i].y)) return step;
    }
    Pull pulls[snaxels];
    Pull sum;
    double length = 0;
    for (int i = 0; i < snaxels; ++i) {
      const double dx = points[(i + 1) % snaxels].x - points[i].x;
      const double dy = points[(i + 1) % snaxels].y - points[i].y;
      length += std::sqrt(dx * dx + dy * dy);
      pulls[i] = pull_at(field, points[i].x, points[i].y);
      sum = {sum.height + pulls[i].height, sum.x + pulls[i].x, sum.y + pulls[i].y};
    }
    const double per_length = 1 / length;
    const Pull mean{sum.height * per_length, sum.x * per_length, sum.y * per_length};
    const Direction moved = moved_centre(centre, mean, usual);
    double change = std::abs(moved.x - centre.x) + std::abs(moved.y - centre.y);
    centre = moved;
    for (int i = 0; i < snaxels; ++i) {
      const double radius = moved_radius(radii[i], geometry.snaxel[i], pulls[i], mean, per_length);
      change += std::abs(radius - radii[i]);
      radii[i] = radius;
    }
    if (change <= problem.snake_settled) return step + 1;
  }
  return most_snake_steps;
}

void track_cell(const Problem& problem, const Pixel* video, const std::int32_t* start, double* path,
                double* radii, std::uint32_t* steps, Fields& fields) {
  std::copy_n(start, 2, path);
  std::fill_n(radii, snaxels, cell_radius);
  std::fill_n(steps, 2, 0);
  for (Count frame = 1; frame < problem.frames; ++frame) {
    const double* const last = path + 2 * (frame - 1);
    const Window window(last[0], last[1], problem.width, problem.height);
    const Count corner = (frame * problem.height + window.top) * problem.width + window.left;
    double* const edges = fields.edges + Fields::origin;
    double* field = fields.flow[0] + Fields::origin;
    double* next = fields.flow[1] + Fields::origin;
    find_edges({video + corner, problem.width, window}, edges, field);
    unsigned flow_steps = 0;
    for (double change = 1; flow_steps < problem.most_flow_steps && change > flow_settled;
         ++flow_steps) {
      repeat_edge(window, field);
      change = step_flow(window, edges, field, next);
      std::swap(field, next);
    }
    Direction centre{last[0] - window.left, last[1] - window.top};
    double* const snake = radii + frame * snaxels;
    std::copy_n(snake - snaxels, snaxels, snake);
    steps[2 * frame] = flow_steps;
    steps[2 * frame + 1] = move_snake(problem, {field, Fields::pitch, window},
                                      usual_y(path, frame) - window.top, centre, snake);
    path[2 * frame] = centre.x + window.left;
    path[2 * frame + 1] = centre.y + window.top;
  }
}

Track::Call prepare_track(Device& device, const Problem& problem) {
  const Buffer<Fields> scratch(device, cpu::thread_count());
  return [=](DeviceSpan<const Pixel> video, DeviceSpan<const std::int32_t> centres,
             const Tracks& tracks, Stream& /*stream*/) {
    share_out(centres.size() / 2, scratch, [&](Count cell, Fields& fields) {
      const Count first = cell * problem.frames;
      track_cell(problem, video.data(), &centres[2 * cell], &tracks.paths[2 * first],
                 &tracks.radii[snaxels * first], &tracks.steps[2 * first], fields);
    });
  };
}

}  // namespace shakedown::leukocyte::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::leukocyte {
namespace {

const Provide<Detect> detect{SHAKEDOWN_BEST_SIMD(Detect, prepare_detect)};
const Provide<Track> track{SHAKEDOWN_BEST_SIMD(Track, prepare_track)};

}  // namespace
}  // namespace shakedown::leukocyte
#endif
