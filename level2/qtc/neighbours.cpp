#include "level2/qtc/neighbours.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/base/text.hpp"

namespace shakedown::qtc {
namespace {

using points::Points;

constexpr double side = 20;
constexpr TableLimits point_limits{.rows = most_points,
                                   .columns = points::most_dimensions,
                                   .numbers = Count{1} << 24U,
                                   .magnitude = points::file_limits.magnitude};
constexpr Count most_distance_lines = Count{1} << 25U;
constexpr TableLimits distance_limits{.rows = most_distance_lines,
                                      .columns = 3,
                                      .numbers = 3 * most_distance_lines,
                                      .magnitude = point_limits.magnitude};

UsageError too_many_pairs() {
  return UsageError{
      fmt::format("qtc takes at most {} pairs of points within the threshold; lower the threshold",
                  most_pairs)};
}

/// SHOC's: blobs of any radius up to half the square, whose points crowd towards their centres.
Points generate_blobs(const Case& test) {
  constexpr Count blobs_of_largest_size = 30;
  constexpr Count least_largest_size = 16;
  const Count n = test.count("n");
  const auto largest = static_cast<double>(std::max(n / blobs_of_largest_size, least_largest_size));
  const Random blobs = test.random("blobs");
  const Random offsets = test.random("points");
  Points points{n, 2};
  for (Count blob_draws = 0, draws = 0; points.values.size() < 2 * n;) {
    const double center_x = side * blobs.unit<double>(blob_draws++);
    const double center_y = side * blobs.unit<double>(blob_draws++);
    const double radius = side / 2 * blobs.unit<double>(blob_draws++);
    const auto size = static_cast<Count>(largest * blobs.unit<double>(blob_draws++));
    for (const Count end = std::min(points.values.size() + 2 * size, 2 * n);
         points.values.size() < end;) {
      const double reach = radius * offsets.unit<double>(draws++);
      const auto cosine = offsets.centered<double>(draws++);
      const double sine =
          std::sqrt(1 - cosine * cosine) * (offsets.below(draws++, 2) == 0 ? 1 : -1);
      const double x = center_x + reach * cosine;
      const double y = center_y + reach * sine;
      if (x < 0 || x > side || y < 0 || y > side) continue;
      points.values.insert(points.values.end(), {static_cast<float>(x), static_cast<float>(y)});
    }
  }
  return points;
}

struct Link {
  Id from;
  Id to;
  float distance;
};

/// Finds neighbours among the points that are close in the coordinate that varies most.
class Sweep {
 public:
  Sweep(const Points& points, double threshold)
      : dimensions_(points.dimensions), reach_(threshold * (1 + slack)), order_(points.n) {
    std::vector<double> spreads(dimensions_);
    for (Count i = dimensions_; i < points.values.size(); ++i) {
      spreads[i % dimensions_] += std::abs(points.values[i] - points.row(0)[i % dimensions_]);
    }
    axis_ = std::ranges::max_element(spreads) - spreads.begin();
    std::iota(order_.begin(), order_.end(), 0);
    std::sort(order_.begin(), order_.end(),
              [&](Id a, Id b) { return points.row(a)[axis_] < points.row(b)[axis_]; });
    for (const Id id : order_) sorted_.insert(sorted_.end(), points.row(id), points.row(id + 1));
  }

  /// Calls `visit` with each point's links in no order, on several threads.
  void for_each_point(const std::function<void(Id, std::span<Link>)>& visit) const {
    std::atomic<Count> next = 0;
    cpu::parallel_for(cpu::thread_count(), [&](cpu::Range /*thread*/) {
      std::vector<Link> links(order_.size());
      for (Count at = next++; at < order_.size(); at = next++) {
        visit(order_[at], std::span(links).first(find_links(at, links.data())));
      }
    });
  }

  /// Where each point's links start. Throws as soon as there are too many.
  HostVector<Count> count_links() const {
    HostVector<Count> starts(order_.size() + 1, 0);
    std::atomic<Count> total = 0;
    for_each_point([&](Id point, std::span<Link> links) {
      starts[point + 1] = links.size();
      total += links.size();
      if (total > 2 * most_pairs) throw too_many_pairs();
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return starts;
  }

 private:
  /// The kernels decide in fp32, so the lists must hold all that rounding could let in.
  static constexpr double slack = 1e-6;

  Count find_links(Count at, Link* links) const {
    const float* const here = &sorted_[at * dimensions_];
    const double most = reach_ * reach_;
    Count found = 0;
    for (const Count direction : {Count{1}, ~Count{0}}) {
      for (Count other = at + direction; other < order_.size(); other += direction) {
        const float* const there = &sorted_[other * dimensions_];
        if (std::abs(double{there[axis_]} - here[axis_]) > reach_) break;
        double sum = 0;
        for (Count f = 0; f < dimensions_ && (f % 8 != 0 || sum <= most); ++f) {
          const double step = double{there[f]} - here[f];
          sum += step * step;
        }
        links[found] = {order_[at], order_[other], static_cast<float>(sum)};
        found += sum <= most ? 1 : 0;
      }
    }
    return found;
  }

  Count dimensions_;
  double reach_;
  Count axis_ = 0;
  std::vector<Id> order_;
  std::vector<float> sorted_;
};

bool precedes(const Link& a, const Link& b) {
  return a.from != b.from ? a.from < b.from : a.to < b.to;
}

Neighbours link_points(Points points, double threshold) {
  const Sweep sweep(points, threshold);
  Neighbours found{std::move(points), static_cast<float>(threshold * threshold),
                   sweep.count_links()};
  found.ids.resize(found.starts.back());
  if (!found.is_in_plane()) found.distances.resize(found.ids.size());
  sweep.for_each_point([&](Id point, std::span<Link> links) {
    std::sort(links.begin(), links.end(), [](const Link& a, const Link& b) { return a.to < b.to; });
    for (Count i = 0; i < links.size(); ++i) {
      found.ids[found.starts[point] + i] = links[i].to;
      if (!found.is_in_plane()) found.distances[found.starts[point] + i] = links[i].distance;
    }
  });
  return found;
}

bool is_id(double number) { return number >= 0 && number == std::floor(number); }

/// Whether its first lines are two ids and a distance, and the user has not said that it is points.
bool holds_distances(const std::string& path, const Params& params) {
  if (params.has("columns") || params.has("label_column")) return false;
  const std::optional<NumberTable> sample = sample_number_table(path, distance_limits);
  if (!sample || sample->columns != 3) return false;
  for (Count row = 0; row < sample->rows; ++row) {
    if (!is_id(sample->at(row, 0)) || !is_id(sample->at(row, 1))) return false;
  }
  return true;
}

constexpr const char* if_points = "if the lines are points, set columns or label_column";

/// A pair that is given twice has the larger of its distances, and one that is not is too far.
Neighbours read_distances(const std::string& path, double threshold) {
  const NumberTable table = read_number_table(path, distance_limits);
  Neighbours found{.limit = static_cast<float>(threshold)};
  found.points.caveat = fmt::format("each line was taken for 'i j distance'; {}", if_points);
  HostVector<Link> links;
  for (Count row = 0; row < table.rows; ++row) {
    for (const double id : {table.at(row, 0), table.at(row, 1)}) {
      if (!is_id(id) || id >= most_points) {
        throw table.error(row, fmt::format("{} is not the number of a point, from 0 to {}; {}", id,
                                           most_points - 1, if_points));
      }
      found.points.n = std::max(found.points.n, static_cast<Count>(id) + 1);
    }
    const auto i = static_cast<Id>(table.at(row, 0));
    const auto j = static_cast<Id>(table.at(row, 1));
    const float distance = std::abs(static_cast<float>(table.at(row, 2)));  // not -0
    if (table.at(row, 2) < 0) {
      throw table.error(row, fmt::format("the distance is negative; {}", if_points));
    }
    if (i != j) links.insert(links.end(), {{i, j, distance}, {j, i, distance}});
  }
  std::sort(links.begin(), links.end(), precedes);
  found.starts.assign(found.points.n + 1, 0);
  for (Count i = 0; i < links.size();) {
    Link link = links[i];
    for (++i; i < links.size() && !precedes(link, links[i]); ++i) {
      link.distance = std::max(link.distance, links[i].distance);
    }
    if (link.distance > found.limit) continue;
    found.ids.push_back(link.to);
    found.distances.push_back(link.distance);
    ++found.starts[link.from + 1];
  }
  std::partial_sum(found.starts.begin(), found.starts.end(), found.starts.begin());
  return found;
}

}  // namespace

Graph Neighbours::graph() const {
  Count most_neighbours = 0;
  for (Count i = 0; i < points.n; ++i) {
    most_neighbours = std::max(most_neighbours, starts[i + 1] - starts[i]);
  }
  return {points.n,
          most_neighbours,
          ids.size(),
          limit,
          starts.data(),
          ids.data(),
          is_in_plane() ? points.values.data() : nullptr,
          distances.data()};
}

Neighbours neighbours_for(const Case& test) {
  const double threshold = test.real("threshold");
  if (test.files().empty()) return link_points(generate_blobs(test), threshold);
  const std::string& path = test.files().front();
  if (holds_distances(path, test.params())) return read_distances(path, threshold);
  return link_points(points::read_points(path, test.params(), point_limits), threshold);
}

void check_input(const Params& params, const std::vector<std::string>& files) {
  points::check_file_parameters(params, files);
  const double threshold = params.real("threshold");
  if (files.empty()) {
    // Evenly spread points would have about so many, and blobs have more.
    const auto n = static_cast<double>(parse_count(params.text("n")).value_or(0));
    const double near = std::min(std::numbers::pi * std::pow(threshold / side, 2), 1.0);
    if (n * n / 2 * near > most_pairs) throw too_many_pairs();
  } else if (holds_distances(files.front(), params)) {
    read_distances(files.front(), threshold);
  } else {
    const Points points = points::read_points(files.front(), params, point_limits);
    if (points.n * points.n > 2 * most_pairs) Sweep(points, threshold).count_links();
  }
}

}  // namespace shakedown::qtc
