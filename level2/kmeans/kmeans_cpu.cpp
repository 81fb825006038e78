// A pass streams the tiles from memory once. The sums are exact, so only the points that change
// their label touch them, and after the first pass those are few.
#include <algorithm>
#include <array>
#include <atomic>

#include "core/cpu/threads.hpp"
#include "level2/kmeans/kmeans.hpp"
#include "level2/points/tiles.hpp"

namespace shakedown::kmeans {
namespace {

using points::Tiles;

class Lloyd {
 public:
  Lloyd(Device& device, const Problem& problem)
      : problem_(problem),
        threads_(std::min(cpu::thread_count(), ceil_div(problem.n, fewest_points_for_a_thread))),
        tiles_(device, problem.n, problem.dimensions),
        sums_per_thread_(round_up(problem.k * (problem.dimensions + 1), sums_apart)),
        sums_(device, checked_product({threads_, sums_per_thread_})) {}

  void operator()(const Arrays& arrays, Stream& /*stream*/) const {
    std::copy_n(arrays.points.data(), arrays.centers.size(), arrays.centers.data());
    Count passes = 0;
    for (std::atomic<bool> changed = true; changed && passes < problem_.most_passes; ++passes) {
      changed = false;
      cpu::parallel_for(threads_, [&](cpu::Range mine) {
        for (Count thread = mine.begin; thread < mine.end; ++thread) {
          if (assign(arrays, thread, passes == 0)) changed = true;
        }
      });
      cpu::parallel_for(
          problem_.k, [&](cpu::Range centers) { move_centers(arrays, centers); },
          ceil_div(fewest_sums_for_a_thread, threads_ * problem_.dimensions));
    }
    arrays.passes[0] = static_cast<std::int32_t>(passes);
  }

 private:
  static constexpr Count fewest_points_for_a_thread = 256;
  static constexpr Count fewest_sums_for_a_thread = 4096;
  static constexpr Count sums_apart = 128 / sizeof(Fixed);  // two cache lines

  /// The sum of each coordinate, and then the number of points.
  Fixed* sums_of(Count thread, Count center) const {
    return &sums_.span()[thread * sums_per_thread_ + center * (problem_.dimensions + 1)];
  }

  /// Whether any label changed.
  bool assign(const Arrays& arrays, Count thread, bool is_first) const {
    const cpu::Range share = cpu::share_of(problem_.n, thread, threads_, Tiles::width);
    if (is_first) std::fill_n(sums_of(thread, 0), sums_per_thread_, 0);
    bool changed = false;
    for (Count first = share.begin; first < share.end; first += Tiles::width) {
      const Count size = std::min(Tiles::width, share.end - first);
      Label* const labels = &arrays.labels[first];
      if (is_first) tiles_.fill(first / Tiles::width, arrays.points.data(), problem_.n);
      std::array<Label, Tiles::width> nearest;
      tiles_.find_nearest(first / Tiles::width, arrays.centers.data(), problem_.k, nearest.data());
      if (!is_first && std::equal(labels, labels + size, nearest.data())) continue;
      changed = true;
      for (Count i = 0; i < size; ++i) {
        if (!is_first && labels[i] == nearest[i]) continue;
        if (!is_first) add(arrays, first + i, -1, sums_of(thread, labels[i]));
        add(arrays, first + i, 1, sums_of(thread, nearest[i]));
        labels[i] = nearest[i];
      }
    }
    return changed;
  }

  void add(const Arrays& arrays, Count point, Fixed sign, Fixed* sums) const {
    const Count dimensions = problem_.dimensions;
    const float* const scales = arrays.scales.data();
    for (Count f = 0; f < dimensions; ++f) {
      sums[f] += sign * points::to_fixed(tiles_.coordinate(point, f), scales[f]);
    }
    sums[dimensions] += sign;
  }

  void move_centers(const Arrays& arrays, cpu::Range centers) const {
    const Count dimensions = problem_.dimensions;
    const auto total = [&](Count center, Count f) {
      Fixed sum = 0;
      for (Count thread = 0; thread < threads_; ++thread) sum += sums_of(thread, center)[f];
      return sum;
    };
    for (Count center = centers.begin; center < centers.end; ++center) {
      const Fixed members = total(center, dimensions);
      for (Count f = 0; f < dimensions && members > 0; ++f) {
        arrays.centers[center * dimensions + f] =
            points::mean_of(total(center, f), members, arrays.scales[f]);
      }
    }
  }

  Problem problem_;
  Count threads_;
  Tiles tiles_;
  Count sums_per_thread_;
  Buffer<Fixed> sums_;
};

Cluster::Call prepare(Device& device, const Problem& problem) { return Lloyd(device, problem); }

const Provide<Cluster> cluster{prepare};

}  // namespace
}  // namespace shakedown::kmeans
