// Most of the time goes to measuring the costs at each centre of the first solutions, which streams
// the tiles from memory. The other steps read a few numbers for each point, from the cache.
#include <algorithm>
#include <cstring>
#include <mutex>
#include <vector>

#include "core/cpu/threads.hpp"
#include "level2/points/tiles.hpp"
#include "level2/streamcluster/streamcluster.hpp"

namespace shakedown::streamcluster {
namespace {

using points::Tiles;
using points::to_fixed;

/// Every step shares the points out alike, so that they stay in a thread's cache.
constexpr Count grain = 16 * Tiles::width;

class CpuEngine : public Engine {
 public:
  CpuEngine(const Plan& plan, DeviceSpan<const float> scales, Device& device)
      : plan_(plan),
        scales_(scales.data()),
        // An odd number of lines, or a tile's rows would all fall in one set of the cache.
        stride_((ceil_div(plan.capacity, Tiles::width) | 1U) * Tiles::width),
        tiles_(device, plan.capacity, plan.dimensions),
        rows_(device, checked_product({plan.rows, stride_})),
        costs_(device, plan.capacity),
        targets_(device, plan.rows * plan.dimensions) {}

  void copy(void* to, const void* from, Count bytes) override { std::memcpy(to, from, bytes); }

  void take(const Batch& batch) override {
    batch_ = batch;
    for_points([&](cpu::Range range) {
      for (Count first = range.begin; first < range.end; first += Tiles::width) {
        tiles_.fill(first / Tiles::width, batch.points, batch.size);
      }
    });
  }

  void measure(std::span<const Label> points, Count first_row) override {
    const Count dimensions = plan_.dimensions;
    float* const targets = targets_.span().data();
    for (Count t = 0; t < points.size(); ++t) {
      std::copy_n(batch_.points + points[t] * dimensions, dimensions, targets + t * dimensions);
    }
    for_points([&](cpu::Range range) {
      for (Count first = range.begin; first < range.end; first += Tiles::width) {
        tiles_.measure(first / Tiles::width, targets, points.size(), row_at(first_row) + first,
                       stride_);
      }
      for (Count t = 0; t < points.size() && batch_.weights != nullptr; ++t) {
        float* const costs = row_at(first_row + t);
        for (Count i = range.begin; i < range.end; ++i) {
          costs[i] *= static_cast<float>(batch_.weights[i]);
        }
      }
    });
  }

  Standing offer(Count row, Label label, const Lottery& lottery) override {
    Standing standing;
    for_points([&, offered = row_at(row), costs = costs_.span().data()](cpu::Range range) {
      Standing mine;
      for (Count i = range.begin; i < range.end; ++i) {
        const bool moves = label == 0 || offered[i] < costs[i];
        batch_.labels[i] = moves ? label : batch_.labels[i];
        costs[i] = moves ? offered[i] : costs[i];
        mine.add({lottery.turn_if_opening(i, costs[i]), to_fixed(costs[i], plan_.cost_scale)});
      }
      const std::lock_guard lock(mutex_);
      standing.add(mine);
    });
    return standing;
  }

  void weigh(std::span<const Label> rows, Count k, std::span<Fixed> sums) override {
    add_up(sums, [&, costs = costs_.span().data()](cpu::Range range, Fixed* mine) {
      const Label* const labels = batch_.labels;
      for (Count r = 0; r < rows.size(); ++r, mine += k + 1) {
        const float* const offered = row_at(rows[r]);
        Fixed saved = 0;
        for (Count i = range.begin; i < range.end; ++i) {
          const Fixed change = to_fixed(offered[i] - costs[i], plan_.cost_scale);
          const Fixed saving = change & (change >> 63U);  // a branch would be mispredicted
          saved += saving;
          mine[labels[i]] += change - saving;
        }
        mine[k] = saved;
      }
    });
  }

  void open(Count row, Label label, std::span<const Label> names) override {
    for_points([&, offered = row_at(row), costs = costs_.span().data()](cpu::Range range) {
      for (Count i = range.begin; i < range.end; ++i) {
        const Label name = offered[i] < costs[i] ? label : names[batch_.labels[i]];
        batch_.labels[i] = name;
        costs[i] = name == label ? offered[i] : costs[i];
      }
    });
  }

  void sum_members(Count k, std::span<Fixed> sums) override {
    const Count dimensions = plan_.dimensions;
    std::vector<Fixed> by_label(sums.size());
    add_up(by_label, [&](cpu::Range range, Fixed* mine) {
      for (Count i = range.begin; i < range.end; ++i) {
        const Fixed weight = batch_.weights == nullptr ? 1 : batch_.weights[i];
        const float* const point = batch_.points + i * dimensions;
        Fixed* const of_label = mine + batch_.labels[i] * (dimensions + 1);
        for (Count f = 0; f < dimensions; ++f)
          of_label[f] += weight * to_fixed(point[f], scales_[f]);
        of_label[dimensions] += weight;
      }
    });
    for (Count i = 0; i < sums.size(); ++i) sums[i] = by_label[i % k * (dimensions + 1) + i / k];
  }

  void rename(Label* labels, Count size, std::span<const Label> names) override {
    const auto rename_some = [&](cpu::Range range) {
      for (Count i = range.begin; i < range.end; ++i) labels[i] = names[labels[i]];
    };
    cpu::parallel_for(size, rename_some, grain);
  }

 private:
  float* row_at(Count row) const { return rows_.span().data() + row * stride_; }

  void for_points(const std::function<void(cpu::Range)>& body) const {
    cpu::parallel_for(batch_.size, body, grain);
  }

  /// Each thread adds to sums of its own.
  void add_up(std::span<Fixed> sums, const std::function<void(cpu::Range, Fixed*)>& add) {
    std::ranges::fill(sums, 0);
    for_points([&](cpu::Range range) {
      std::vector<Fixed> mine(sums.size());
      add(range, mine.data());
      const std::lock_guard lock(mutex_);
      for (Count i = 0; i < sums.size(); ++i) sums[i] += mine[i];
    });
  }

  Plan plan_;
  const float* scales_;
  Count stride_;
  Tiles tiles_;
  Buffer<float> rows_;
  Buffer<float> costs_;
  Buffer<float> targets_;
  Batch batch_{};
  std::mutex mutex_;
};

std::unique_ptr<Engine> make_engine(const Plan& plan, DeviceSpan<const float> scales,
                                    Stream& stream) {
  return std::make_unique<CpuEngine>(plan, scales, stream.device());
}

const Provide<MakeEngine> engine{make_engine};

}  // namespace
}  // namespace shakedown::streamcluster
