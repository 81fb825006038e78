#include "level2/leukocyte/leukocyte.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/benchmark/case.hpp"
#include "core/benchmark/time_split.hpp"
#include "core/io/pgm.hpp"
#include "level2/leukocyte/verify.hpp"

namespace shakedown::leukocyte {
namespace {

constexpr Count longest_side = 16384;
constexpr Count most_frames = 10'000;
constexpr ImageLimits file_limits{.images = most_frames,
                                  .least_side = 2 * margin + 1,
                                  .most_side = longest_side,
                                  .pixels = 1 << 29};
/// A generated video has one cell in each square of this side.
constexpr Count plot_side = 64;

Direction direction(int index, int count) {
  const double angle = 2 * std::numbers::pi * index / count;
  return {std::cos(angle), std::sin(angle)};
}

Geometry make_geometry() {
  // Offsets are cut towards zero, as in Rodinia. A cosine of 1/2 must not fall short by rounding.
  constexpr double nudge = 1e-9;
  Geometry geometry{};
  for (int n = 0; n < circle_points; ++n) {
    const Direction outward = geometry.outward[n] = direction(n, circle_points);
    for (int k = 0; k < circles; ++k) {
      const double radius = smallest_circle + k * circle_spacing + nudge;
      geometry.point[k][n] = {static_cast<int>(radius * outward.x),
                              static_cast<int>(radius * outward.y)};
    }
  }
  for (int i = 0; i < snaxels; ++i) geometry.snaxel[i] = direction(i, snaxels);
  return geometry;
}

Shape shape_of(Count first, Count second, Count third) {
  Shape shape{first, second};
  shape.extents.push_back(third);
  return shape;
}

/// A cell that rolls to the right along a vessel's wall, swaying a little, and slows to a halt.
class RollingCell {
 public:
  RollingCell(const Random& random, Count index, Count plots_across) {
    Count drawn = index * draws;
    const auto draw = [&](double least, double most) {
      return least + (most - least) * random.unit<double>(drawn++);
    };
    const Count left = index % plots_across * plot_side;
    const Count top = index / plots_across * plot_side;
    start_ = {static_cast<double>(left) + draw(24, 30), static_cast<double>(top) + draw(26, 38)};
    travel_ = draw(12, 18);
    speed_ = draw(0.4, 1);
    sway_ = draw(-1, 1);
    radius_ = draw(9.5, 10.5);
    contrast_ = draw(60, 100);
  }

  Direction centre(Count frame) const {
    constexpr double sway_per_frame = 0.15;
    const auto time = static_cast<double>(frame);
    return {start_.x - travel_ * std::expm1(-speed_ * time / travel_),
            start_.y + sway_ * std::sin(sway_per_frame * time)};
  }

  /// A bright disc with a soft rim, at this offset from its centre.
  double brightness(double x, double y) const {
    constexpr double rim = 4;
    const double inside = std::clamp(0.5 + (radius_ - std::sqrt(x * x + y * y)) / rim, 0.0, 1.0);
    return contrast_ * inside * inside * (3 - 2 * inside);
  }

 private:
  static constexpr Count draws = 7;

  Direction start_{};
  double travel_;
  double speed_;
  double sway_;
  double radius_;
  double contrast_;
};

/// Also gives the case the cells' `true_paths`, for --dump.
GreyImages generate_video(Case& test) {
  constexpr unsigned white = 255;
  constexpr double background = 80;
  constexpr double noise = 4;
  const Count n = test.count("n");
  const Count frames = test.count("frames");
  const Count across = n / plot_side;
  std::vector<RollingCell> cells;
  cells.reserve(across * across);
  for (Count i = 0; i < across * across; ++i) cells.emplace_back(test.random("cells"), i, across);
  test.input<double>("true_paths", shape_of(cells.size(), frames, 2), [&](Count i) {
    const Direction centre = cells[i / 2 / frames].centre(i / 2 % frames);
    return i % 2 == 0 ? centre.x : centre.y;
  });

  GreyImages video{n, n, std::vector(frames, white),
                   HostVector<Pixel>(checked_product({frames, n, n}))};
  const Random grain = test.random("video");
  cpu::parallel_for(frames * n, [&](cpu::Range rows) {
    for (Count row = rows.begin; row < rows.end; ++row) {
      const Count y = row % n;
      for (Count plot = 0; plot < across; ++plot) {
        const RollingCell& cell = cells[std::min(y / plot_side, across - 1) * across + plot];
        const Direction centre = cell.centre(row / n);
        const Count end = plot + 1 < across ? (plot + 1) * plot_side : n;
        for (Count x = plot * plot_side; x < end; ++x) {
          const double light =
              cell.brightness(static_cast<double>(x) - centre.x, static_cast<double>(y) - centre.y);
          video.pixels[row * n + x] =
              static_cast<Pixel>(background + light + noise * grain.centered<double>(row * n + x));
        }
      }
    }
  });
  return video;
}

/// The arrays of the tracks cannot be made until this is known.
Count count_cells(Case& test, const Detect::Call& detect, DeviceSpan<const Pixel> video,
                  const Detection& found) {
  std::uint32_t count = 0;
  detect(video, found, test.stream());
  test.stream().copy_bytes(&count, found.count.data(), sizeof count);
  test.stream().wait();
  return count;
}

void run_leukocyte(Case& test) {
  const GreyImages host =
      test.files().empty() ? generate_video(test) : read_pgm(test.files(), file_limits);
  const Problem problem{static_cast<int>(host.width),
                        static_cast<int>(host.height),
                        host.count(),
                        static_cast<unsigned>(test.count("flow_steps")),
                        test.real("settled"),
                        make_geometry()};
  const auto video = test.input<Pixel>("video", shape_of(problem.frames, host.height, host.width),
                                       [&](Count i) { return host.pixels[i]; });
  const auto detect = test.kernel<Detect>(problem);
  const auto track = test.kernel<Track>(problem);
  Detection found{test.output<double>("scores", {host.height, host.width}),
                  test.output<double>("dilated", {host.height, host.width}),
                  test.output<std::uint32_t>("count", 1)};
  const Count cells = std::min(count_cells(test, detect, video, found), most_cells(problem));
  Tracks tracks;
  if (cells > 0) {
    found.centres = test.output<std::int32_t>("centres", {cells, 2});
    tracks = {test.output<double>("paths", shape_of(cells, problem.frames, 2)),
              test.output<double>("radii", shape_of(cells, problem.frames, snaxels)),
              test.output<std::uint32_t>("steps", shape_of(cells, problem.frames, 2))};
  }

  const Timing time = test.time([&](Stream& stream) {
    detect(video, found, stream);
    track(video, found.centres, tracks, stream);
  });

  const auto centres = verify_detection(test, problem, host.pixels.data(), found);
  if (cells > 0) verify_tracks(test, problem, host.pixels.data(), centres, tracks);
  if (cells == 0) test.add_caveat("the first frame has no cells, so nothing was tracked");
  const Count worked_on = cells > 0 ? host.pixels.size() : host.width * host.height;
  test.report_rate("rate", static_cast<double>(worked_on) / 1e6, time);
  test.report("cells", {static_cast<double>(cells)});
}

/// Several cells for each multiprocessor or thread.
Count automatic_side(const Model& model, const Params& /*params*/) {
  constexpr double cells_for_thread = 36;
  constexpr Count most_across = 32;
  const double cells = cells_for_thread * static_cast<double>(model.threads);
  const auto across = static_cast<Count>(std::ceil(std::sqrt(cells)));
  return plot_side * (model.gpu ? most_across : std::min(across, most_across));
}

const Registration registration{{
    .name = "level2.leukocyte",
    .summary = "Rodinia's detection and tracking of white blood cells in a video (structured grid)",
    .parameters =
        {count("n", "Pixels along each side of a generated frame, with a cell in every 64 x 64",
               {.tiny = plot_side,
                .small = 384,
                .medium = 1024,
                .large = 3072,
                .automatic = automatic_side,
                .least = plot_side,
                .most = longest_side}),
         count("frames", "Generated frames",
               {.tiny = 2, .small = 4, .medium = 4, .large = 4, .most = most_frames}),
         count("flow_steps", "The most steps that a flow may take to settle",
               {.tiny = 3, .small = 500, .medium = 500, .large = 500, .most = 10'000}),
         real("settled", "The change, in pixels, at which a snake stops; Rodinia's is 0.1", 0.01,
              1e-4, 10)},
    .metrics = with_time_split(
        {rate_metric("Mpixel/s", "pixels of all frames, or of the first if it has no cells / time"),
         {"cells", "1", Better::none, "found in the first frame"}}),
    .input = Input{.help = "The frames of one video, in order, as PGM images in one file or many",
                   .files = 0,
                   .replaces = {"n", "frames"},
                   .recognises = looks_like_pgm,
                   .check = [](const auto& paths) { read_pgm(paths, file_limits); }},
    .counts_transfers = true,
    .run = run_leukocyte,
}};

}  // namespace
}  // namespace shakedown::leukocyte
