#include "level2/kmeans/kmeans.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "core/benchmark/time_split.hpp"
#include "level2/points/plain.hpp"
#include "level2/points/points.hpp"

namespace shakedown::kmeans {
namespace {

using points::PlainBlocks;
using points::Points;

constexpr Count rodinias_passes = 500;

/// Lloyd's method once more, with every sum taken afresh in every pass.
struct Reference {
  Reference(const Points& input, const std::vector<float>& scales, const Problem& problem);

  std::vector<float> centers;
  HostVector<Label> labels;
  std::int32_t passes = 0;
};

SHAKEDOWN_WITH_FMA void label_block(const PlainBlocks& blocks, Count block, const Problem& problem,
                                    const float* centers, Label* __restrict__ nearest) {
  PlainBlocks::Values least;
  least.fill(HUGE_VALF);
  for (Count center = 0; center < problem.k; ++center) {
    const auto distances = blocks.distances(block, centers + center * problem.dimensions);
    for (Count i = 0; i < PlainBlocks::width; ++i) {
      nearest[i] = distances[i] < least[i] ? static_cast<Label>(center) : nearest[i];
      least[i] = std::min(least[i], distances[i]);
    }
  }
}

Reference::Reference(const Points& input, const std::vector<float>& scales, const Problem& problem)
    : centers(input.row(0), input.row(problem.k)), labels(input.n, -1) {
  const Count dimensions = input.dimensions;
  PlainBlocks blocks(dimensions);
  blocks.assign(input.row(0), input.n);
  for (bool changed = true; changed && static_cast<Count>(passes) < problem.most_passes; ++passes) {
    changed = false;
    std::vector<Fixed> sums(centers.size());
    std::vector<Fixed> members(problem.k);
    std::mutex mutex;
    cpu::parallel_for(blocks.size(), [&](cpu::Range range) {
      std::vector<Fixed> my_sums(sums.size());
      std::vector<Fixed> my_members(members.size());
      bool any_changed = false;
      for (Count block = range.begin; block < range.end; ++block) {
        std::array<Label, PlainBlocks::width> nearest{};
        label_block(blocks, block, problem, centers.data(), nearest.data());
        for (Count i = 0; i < blocks.points_in(block); ++i) {
          const Count point = block * PlainBlocks::width + i;
          any_changed |= std::exchange(labels[point], nearest[i]) != nearest[i];
          ++my_members[nearest[i]];
          Fixed* const sum = &my_sums[nearest[i] * dimensions];
          const float* const row = input.row(point);
          for (Count f = 0; f < dimensions; ++f) sum[f] += static_cast<Fixed>(row[f] * scales[f]);
        }
      }
      const std::lock_guard lock(mutex);
      changed |= any_changed;
      for (Count i = 0; i < sums.size(); ++i) sums[i] += my_sums[i];
      for (Count i = 0; i < members.size(); ++i) members[i] += my_members[i];
    });
    for (Count i = 0; i < centers.size(); ++i) {
      const auto terms = static_cast<double>(members[i / dimensions]);
      if (terms == 0) continue;
      centers[i] =
          static_cast<float>(static_cast<double>(sums[i]) / terms / scales[i % dimensions]);
    }
  }
}

/// With millions of points a few go on moving for long, and the seed would decide the time.
Count most_passes(const Case& test, Count n) {
  constexpr Count visits = Count{1} << 24U;
  constexpr Count fewest_passes = 20;
  if (test.params().has("iterations")) return test.count("iterations");
  if (!test.files().empty()) return rodinias_passes;
  return std::clamp(visits / n, fewest_passes, rodinias_passes);
}

void run_kmeans(Case& test) {
  const Points input = points::points_for(test);
  const Problem problem{input.n, input.dimensions, std::min(test.count("k"), input.n),
                        most_passes(test, input.n)};
  if (problem.k < test.count("k")) test.add_caveat("k was lowered to the number of points");
  const std::vector<float> scales = points::coordinate_scales(input);
  const Arrays arrays{points::place(test, input), test.upload("scales", scales),
                      test.output<float>("centers", {problem.k, problem.dimensions}),
                      test.output<Label>("labels", problem.n),
                      test.output<std::int32_t>("iterations", 1)};
  const auto cluster = test.kernel<Cluster>(problem);

  const Timing time = test.time([&](Stream& stream) { cluster(arrays, stream); });

  // The whole path is compared, as Lloyd's method would recover from most faults on the way.
  const Reference reference(input, scales, problem);
  test.verify_each(arrays.labels, [&](Count i) { return reference.labels[i]; });
  test.verify_each(arrays.centers, [&](Count i) { return reference.centers[i]; });
  test.verify_each(arrays.passes, [&](Count) { return reference.passes; });
  const auto terms = static_cast<double>(problem.n * problem.dimensions * problem.k);
  test.report_flops(3 * terms * reference.passes, time);
  test.report("iterations", {static_cast<double>(reference.passes)});
}

void check(const Params& params, const std::vector<std::string>& files) {
  points::check_file_parameters(params, files);
  if (files.empty()) return;
  const Count n = points::read_points(files.front(), params).n;
  if (n >= params.count("k")) return;
  throw InputError(files.front(),
                   fmt::format("k is {}, but the points end at {}", params.count("k"), n));
}

Count automatic_points(const Model& model, const Params& params) {
  constexpr Count multiple = 1024;
  const Count numbers = model.bytes_beyond_cache() / sizeof(float);
  return std::min(round_up(ceil_div(numbers, params.count("dimensions")), multiple),
                  points::most_points);
}

Parameter iterations() {
  Parameter limit = count("iterations",
                          "The most passes; else 500, and for generated points 2^24 / n, from 20 "
                          "to 500",
                          {.most = 100'000});
  limit.defaults = {};
  return limit;
}

const Registration registration{{
    .name = "level2.kmeans",
    .summary = "K-means clustering by Lloyd's method (dense linear algebra)",
    .parameters = points::with_file_parameters(
        {count("n", "Points",
               {.tiny = 64,
                .small = 65536,
                .medium = 494'020,
                .large = Count{1} << 24U,
                .automatic = automatic_points,
                .most = points::most_points}),
         count(
             "dimensions", "Coordinates of a point",
             {.tiny = 6, .small = 34, .medium = 34, .large = 34, .most = points::most_dimensions}),
         count("k", "Clusters",
               {.tiny = 5, .small = 5, .medium = 5, .large = 5, .most = most_centers}),
         iterations()}),
    .metrics = with_time_split({flops_metric("3 x n x dimensions x k x iterations / time"),
                                {"iterations", "1", Better::none, "the passes that were made"}}),
    .input = points::points_input("Points: CSV, or Rodinia's text or binary", {"n", "dimensions"}),
    .counts_transfers = true,
    .check = check,
    .run = run_kmeans,
}};

}  // namespace
}  // namespace shakedown::kmeans
