#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/benchmark/time_split.hpp"
#include "level2/points/plain.hpp"
#include "level2/points/points.hpp"
#include "level2/streamcluster/search.hpp"

namespace shakedown::streamcluster {
namespace {

using points::PlainBlocks;

constexpr Count most_centers = 1000;

SHAKEDOWN_WITH_FMA void measure_block(const PlainBlocks& blocks, Count block, const float* target,
                                      float* distances) {
  std::ranges::copy(blocks.distances(block, target), distances);
}

/// The verifier's: each step as the interface words it.
class PlainEngine : public Engine {
 public:
  explicit PlainEngine(const Problem& problem)
      : problem_(problem),
        blocks_(problem.dimensions),
        stride_(round_up(problem.plan().capacity, PlainBlocks::width)),
        rows_(checked_product({problem.plan().rows, stride_})),
        costs_(stride_) {}

  Count rows_at_once() const override { return cpu::thread_count(); }
  void copy(void* to, const void* from, Count bytes) override { std::memcpy(to, from, bytes); }

  void take(const Batch& batch) override {
    batch_ = batch;
    blocks_.assign(batch.points, batch.size);
  }

  void measure(std::span<const Label> points, Count first_row) override {
    cpu::parallel_for(blocks_.size(), [&](cpu::Range range) {
      for (Count block = range.begin; block < range.end; ++block) {
        const Count first = block * PlainBlocks::width;
        for (Count t = 0; t < points.size(); ++t) {
          float* const costs = &rows_[(first_row + t) * stride_ + first];
          measure_block(blocks_, block, batch_.points + points[t] * problem_.dimensions, costs);
          for (Count i = 0; batch_.weights != nullptr && i < blocks_.points_in(block); ++i) {
            costs[i] *= static_cast<float>(batch_.weights[first + i]);
          }
        }
      }
    });
  }

  Standing offer(Count row, Label label, const Lottery& lottery) override {
    Standing standing;
    for (Count i = 0; i < batch_.size; ++i) {
      if (label == 0 || at(row, i) < costs_[i]) move(i, row, label);
      standing.next_turn = std::min(standing.next_turn, lottery.turn_if_opening(i, costs_[i]));
      standing.total_cost += static_cast<Fixed>(costs_[i] * problem_.cost_scale);
    }
    return standing;
  }

  void weigh(std::span<const Label> rows, Count k, std::span<Fixed> sums) override {
    cpu::parallel_for(rows.size(), [&](cpu::Range range) {
      for (Count r = range.begin; r < range.end; ++r) {
        std::vector<Fixed> of_row(k + 1);
        for (Count i = 0; i < batch_.size; ++i) {
          const float change = at(rows[r], i) - costs_[i];
          of_row[change < 0 ? k : batch_.labels[i]] +=
              static_cast<Fixed>(change * problem_.cost_scale);
        }
        std::ranges::copy(of_row, &sums[r * (k + 1)]);
      }
    });
  }

  void open(Count row, Label label, std::span<const Label> names) override {
    rename(batch_.labels, batch_.size, names);
    for (Count i = 0; i < batch_.size; ++i) {
      if (batch_.labels[i] == label || at(row, i) < costs_[i]) move(i, row, label);
    }
  }

  void sum_members(Count k, std::span<Fixed> sums) override {
    const Count dimensions = problem_.dimensions;
    std::ranges::fill(sums, 0);
    for (Count i = 0; i < batch_.size; ++i) {
      const Fixed weight = batch_.weights == nullptr ? 1 : batch_.weights[i];
      const float* const point = batch_.points + i * dimensions;
      Fixed* const of_label = &sums[batch_.labels[i]];
      for (Count f = 0; f < dimensions; ++f) {
        of_label[f * k] += weight * static_cast<Fixed>(point[f] * problem_.scales[f]);
      }
      of_label[dimensions * k] += weight;
    }
  }

  void rename(Label* labels, Count size, std::span<const Label> names) override {
    for (Count i = 0; i < size; ++i) labels[i] = names[labels[i]];
  }

 private:
  float at(Count row, Count point) const { return rows_[row * stride_ + point]; }
  void move(Count point, Count row, Label label) {
    costs_[point] = at(row, point);
    batch_.labels[point] = label;
  }

  const Problem& problem_;
  PlainBlocks blocks_;
  Count stride_;
  HostVector<float> rows_;
  HostVector<float> costs_;
  Batch batch_{};
};

/// Verifies the outputs against the same search with plain steps, and gives the number of centres.
Count verify(Case& test, const Problem& problem, const points::Points& input,
             DeviceSpan<Label> labels, DeviceSpan<float> centers, DeviceSpan<Weight> weights) {
  HostVector<Label> right_labels(labels.size());
  HostVector<float> right_centers(centers.size());
  HostVector<Weight> right_weights(weights.size());
  HostVector<float> summary_points(problem.summary_size() * problem.dimensions);
  HostVector<Weight> summary_weights(problem.summary_size());
  HostVector<Label> summary_labels(problem.summary_size());
  PlainEngine engine(problem);
  const Count found =
      cluster_stream(problem,
                     {input.row(0), right_labels.data(), right_centers.data(), right_weights.data(),
                      summary_points.data(), summary_weights.data(), summary_labels.data()},
                     engine);
  test.verify_each(labels, [&](Count i) { return right_labels[i]; });
  test.verify_each(centers, [&](Count i) { return right_centers[i]; });
  test.verify_each(weights, [&](Count i) { return right_weights[i]; });
  return found;
}

Count fewest_centers(const Params& params) {
  return params.has("fewest") ? params.count("fewest") : ceil_div(params.count("k"), 2);
}

void run_streamcluster(Case& test) {
  const points::Points input = points::points_for(test);
  const Problem problem{
      .n = input.n,
      .dimensions = input.dimensions,
      .chunk = test.count("chunk"),
      .fewest = fewest_centers(test.params()),
      .most = test.count("k"),
      .random = test.random("search"),
      .scales = points::coordinate_scales(input),
      // Rounding may take a distance a little past the extent.
      .cost_scale = points::fixed_point_scale(2 * points::squared_extent(input), input.n)};
  const auto stream_points = points::place(test, input);
  const auto scales = test.upload("scales", problem.scales);
  const auto labels = test.output<Label>("labels", problem.n);
  const auto centers = test.output<float>("centers", {problem.most, problem.dimensions});
  const auto weights = test.output<Weight>("weights", problem.most);
  const Buffer<float> summary_points(test.device(), problem.summary_size() * problem.dimensions);
  const Buffer<Weight> summary_weights(test.device(), problem.summary_size());
  const Buffer<Label> summary_labels(test.device(), problem.summary_size());
  const Places places{stream_points.data(),
                      labels.data(),
                      centers.data(),
                      weights.data(),
                      summary_points.span().data(),
                      summary_weights.span().data(),
                      summary_labels.span().data()};
  const auto engine = test.kernel<MakeEngine>()(problem.plan(), scales, test.stream());

  const Timing time = test.time([&](Stream&) { cluster_stream(problem, places, *engine); });

  const Count found = verify(test, problem, input, labels, centers, weights);
  test.report_rate("rate", static_cast<double>(problem.n) / 1e6, time);
  test.report("clusters", {static_cast<double>(found)});
}

void check(const Params& params, const std::vector<std::string>& files) {
  points::check_file_parameters(params, files);
  if (fewest_centers(params) > params.count("k")) {
    throw UsageError(fmt::format("fewest is {}, which is more than k, {}", fewest_centers(params),
                                 params.count("k")));
  }
  if (!files.empty()) points::read_points(files.front(), params);
}

constexpr Count rodinias_points = 65536;
/// A thread for each point fills an H100.
constexpr Count chunk_points = 262'144;

Count automatic_points(const Model& model, const Params& /*params*/) {
  constexpr Count threads_for_rodinias_points = 4;
  constexpr Count on_a_gpu = 4 * chunk_points;
  if (model.gpu) return on_a_gpu;
  return std::min(rodinias_points * ceil_div(model.threads, threads_for_rodinias_points), on_a_gpu);
}

Parameter fewest() {
  Parameter bound = count("fewest", "The fewest clusters; else half of k", {.most = most_centers});
  bound.defaults = {};
  return bound;
}

const Registration registration{{
    .name = "level2.streamcluster",
    .summary = "Clustering of a stream of points by local search (dense linear algebra)",
    .parameters = points::with_file_parameters(
        {count("n", "Points",
               {.tiny = 33,
                .small = 16384,
                .medium = rodinias_points,
                .large = 8 * chunk_points,
                .automatic = automatic_points,
                .most = points::most_points}),
         count("dimensions", "Coordinates of a point",
               {.tiny = 2,
                .small = 256,
                .medium = 256,
                .large = 256,
                .most = points::most_dimensions}),
         count("chunk", "Points that are clustered at a time",
               {.tiny = 33,
                .small = chunk_points,
                .medium = chunk_points,
                .large = chunk_points,
                .least = 32,
                .most = points::most_points}),
         count("k", "The most clusters",
               {.tiny = 3, .small = 20, .medium = 20, .large = 20, .most = most_centers}),
         fewest()}),
    .metrics = with_time_split({rate_metric("Mpoint/s", "n / time"),
                                {"clusters", "1", Better::none, "the clusters that were found"}}),
    .input = points::points_input("Points: CSV, text, or Rodinia's bare float32 numbers",
                                  {"n", "dimensions"}),
    .counts_transfers = true,
    .check = check,
    .run = run_streamcluster,
}};

}  // namespace
}  // namespace shakedown::streamcluster
