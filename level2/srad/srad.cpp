#include "level2/srad/srad.hpp"

#include <algorithm>

#include "core/benchmark/case.hpp"
#include "core/benchmark/time_split.hpp"
#include "core/cpu/with_fma.hpp"
#include "core/io/pgm.hpp"

namespace shakedown::srad {
namespace {

constexpr Count longest_side = 1 << 20;
constexpr ImageLimits file_limits{.most_side = longest_side, .pixels = 1 << 28};

/// Brightness b, from 0 to 1, is held as exp(b), as in Rodinia.
struct Image {
  Count width;
  Count height;
  HostVector<float> pixels;

  const float* row(Count y) const { return &pixels[std::min(y, height - 1) * width]; }
};

template <typename Brightness>
Image make_image(Count width, Count height, const Brightness& brightness) {
  Image image{width, height, HostVector<float>(checked_product({width, height}))};
  cpu::parallel_for(image.pixels.size(), [&](cpu::Range range) {
    for (Count i = range.begin; i < range.end; ++i) {
      image.pixels[i] = static_cast<float>(std::exp(brightness(i)));
    }
  });
  return image;
}

Image initial_image(const Case& test) {
  if (test.files().empty()) {
    const Random noise = test.random("initial_image");
    return make_image(test.count("n"), test.count("n"),
                      [&](Count i) { return noise.unit<double>(i); });
  }
  const GreyImages file = read_pgm(test.files(), file_limits);
  const double white = file.whites.front();
  return make_image(file.width, file.height, [&](Count i) { return file.pixels[i] / white; });
}

/// In two passes. A kernel sums in fp64, by rows or by tiles, which bounds its longest chain.
Expected expected_speckle(const Image& image, const Problem& problem) {
  const auto mean_of = [&](const auto& term) {
    std::vector<double> sums(problem.window_height);
    cpu::parallel_for(sums.size(), [&](cpu::Range rows) {
      for (Count y = rows.begin; y < rows.end; ++y) {
        const float* const row = image.row(y);
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (Count x = 0; x < problem.window_width; ++x) sum += term(row[x]);
        sums[y] = sum;
      }
    });
    double total = 0;
    for (const double sum : sums) total += sum;
    return total / static_cast<double>(problem.window_width * problem.window_height);
  };
  const double mean = mean_of([](double j) { return j; });
  const double variance = mean_of([mean](double j) { return (j - mean) * (j - mean); });
  const double speckle = std::max(variance / (mean * mean), least_speckle);
  const Count pixels = problem.window_width * problem.window_height;
  const Count longest_chain =
      problem.window_width + problem.window_height + pixels / (1 << 16) + 128;
  const auto chain = static_cast<double>(longest_chain);
  return {speckle,
          unit_roundoff<float> * speckle + 4 * chain * unit_roundoff<double> * (1 + speckle)};
}

/// Calls `use(x, j, n, s, w, e)` along a row.
template <typename Use>
[[gnu::always_inline]] inline void along_row(const Image& image, Count y, const Use& use) {
  const float* const above = image.row(y > 0 ? y - 1 : 0);
  const float* const here = image.row(y);
  const float* const below = image.row(y + 1);
  const auto visit = [&](Count west, Count x, Count east) __attribute__((always_inline)) {
    const float j = here[x];
    use(x, east, j, above[x] - j, below[x] - j, here[west] - j, here[east] - j);
  };
  const Count last = image.width - 1;
  visit(0, 0, last > 0 ? 1 : 0);
#pragma omp simd
  for (Count x = 1; x < last; ++x) visit(x - 1, x, x + 1);
  if (last > 0) visit(last - 1, last, last);
}

SHAKEDOWN_WITH_FMA void find_coefficients(const Image& image, Count y, float speckle, float* to) {
  along_row(image, y,
            [=](Count x, Count, float j, float n, float s, float w, float e)
                __attribute__((always_inline)) {
                  const float sum = (n + s) + (w + e);
                  const float squares = std::fma(n, n, std::fma(s, s, std::fma(w, w, e * e)));
                  const float level = std::fma(4.0F, j, sum) * std::fma(4.0F, j, sum);
                  const float over = std::fma(speckle, speckle, speckle) * level;
                  const float under =
                      std::fma(speckle * speckle, level, std::fma(-sum, sum, 8 * squares));
                  to[x] = std::min(1.0F, over / under);
                });
}

SHAKEDOWN_WITH_FMA void move_row(const Image& image, const Image& coefficients, Count y, float gain,
                                 float* to) {
  const float* const own = coefficients.row(y);
  const float* const south = coefficients.row(y + 1);
  along_row(image, y,
            [=](Count x, Count east, float j, float n, float s, float w, float e)
                __attribute__((always_inline)) {
                  const float flow = std::fma(own[x], n + w, std::fma(south[x], s, own[east] * e));
                  to[x] = std::fma(gain, flow, j);
                });
}

/// Diffusion that sharpens edges also magnifies rounding, so no tolerance would hold over many
/// steps. Each step's speckle is checked, and the step is then repeated with that very number.
void repeat_steps(const Problem& problem, std::span<const float> speckle, Image& image) {
  Image coefficients{image.width, image.height, HostVector<float>(image.pixels.size())};
  HostVector<float> next(image.pixels.size());
  for (Count step = 0; step < problem.steps; ++step) {
    if (const Expected due = expected_speckle(image, problem); !matches(speckle[step], due)) {
      Mismatches first;
      first.add(1, step, speckle[step], due);
      first.check("speckle", step + 1);
    }
    cpu::parallel_for(image.height, [&](cpu::Range rows) {
      for (Count y = rows.begin; y < rows.end; ++y) {
        find_coefficients(image, y, speckle[step], &coefficients.pixels[y * image.width]);
      }
    });
    cpu::parallel_for(image.height, [&](cpu::Range rows) {
      for (Count y = rows.begin; y < rows.end; ++y) {
        move_row(image, coefficients, y, problem.gain, &next[y * image.width]);
      }
    });
    image.pixels.swap(next);
  }
}

void run_srad(Case& test) {
  Image host = initial_image(test);
  const Count window = test.count("window") == 0 ? longest_side : test.count("window");
  const Problem problem{.width = host.width,
                        .height = host.height,
                        .window_width = std::min(window, host.width),
                        .window_height = std::min(window, host.height),
                        .steps = test.count("steps"),
                        .gain = static_cast<float>(test.real("lambda") / 4)};
  const Shape shape{host.height, host.width};
  const auto pixel = [&](Count i) { return host.pixels[i]; };
  const auto initial = test.input<float>("initial_image", shape, pixel);
  const auto image = test.output<float>("image", shape);
  const auto speckle = test.output<float>("speckle", problem.steps);
  const auto despeckle = test.kernel<Despeckle>(problem);

  const Timing time =
      test.time([&](Stream& stream) { despeckle(initial, image, speckle, stream); });

  test.verify(speckle, [&](std::span<const float> found) { repeat_steps(problem, found, host); });
  test.verify_each(image, pixel);
  const double updates = static_cast<double>(shape.size()) * static_cast<double>(problem.steps);
  test.report_rate("rate", updates / 1e9, time);
}

/// The two images of a step together are beyond the cache.
Count automatic_side(const Model& model, const Params& /*params*/) {
  constexpr Count multiple = 256;
  const Count pixels = ceil_div(model.bytes_beyond_cache(), 2 * sizeof(float));
  return round_up(static_cast<Count>(std::ceil(std::sqrt(static_cast<double>(pixels)))), multiple);
}

const Registration registration{{
    .name = "level2.srad",
    .summary = "Rodinia's speckle-reducing diffusion of an ultrasound image (structured grid)",
    .parameters =
        {count("n", "Pixels along each side of the generated image",
               {.tiny = 36,
                .small = 2048,
                .medium = 4096,
                .large = 16384,
                .automatic = automatic_side,
                .most = longest_side}),
         count("steps", "Steps of diffusion",
               {.tiny = 2, .small = 8, .medium = 8, .large = 8, .most = 1'000'000}),
         count("window",
               "The side of the top left corner in which speckle is measured; 0 is the whole image",
               {.tiny = 0, .small = 0, .medium = 0, .large = 0, .least = 0, .most = longest_side}),
         real("lambda", "The size of a step", 0.5, 0.001, 1)},
    .metrics = with_time_split({rate_metric("Gpixel/s", "pixels x steps / time")}),
    .input = Input{.help = "A PGM image, ASCII or binary, plain or gzipped",
                   .replaces = {"n"},
                   .recognises = looks_like_pgm,
                   .check = [](const auto& paths) { read_pgm(paths, file_limits); }},
    .counts_transfers = true,
    .run = run_srad,
}};

}  // namespace
}  // namespace shakedown::srad
