// Devices are compared with all their like, and with the others of their node; nodes with nodes.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "results/verdict/peer_group.hpp"
#include "results/verdict/robust.hpp"

namespace shakedown {
namespace {

struct Node {
  Count first;
  Count size;
};

std::vector<Node> nodes_of(const PeerGroup& group) {
  std::vector<Node> nodes;
  for (Count i = 0; i < group.size(); ++i) {
    if (i == 0 || group.at(i).host != group.at(i - 1).host) nodes.push_back({i, 0});
    ++nodes.back().size;
  }
  return nodes;
}

Figure figure_of_node(std::span<const Figure> devices, Better better) {
  std::vector<double> numbers(devices.size());
  std::ranges::transform(devices, numbers.begin(), &Figure::value);
  Figure node{better_median(numbers, better)};
  const Figure& middle = *std::ranges::find(devices, node.value, &Figure::value);
  node.error = middle.error / std::sqrt(devices.size());
  node.retests = middle.retests;
  node.drift = middle.drift;
  return node;
}

/// Each device's value less the median of the node's others.
std::vector<Figure> against_siblings(std::span<const Figure> devices, Better better) {
  const auto is_better = [&](double a, double b) { return worse_by(better, b, a) > 0; };
  std::vector<double> sorted(devices.size());
  std::ranges::transform(devices, sorted.begin(), &Figure::value);
  std::ranges::sort(sorted, is_better);
  const Count middle = (sorted.size() - 2) / 2;
  std::vector<Figure> differences(devices.begin(), devices.end());
  for (Figure& one : differences) {
    const double others = sorted[is_better(sorted[middle], one.value) ? middle : middle + 1];
    one.value -= others;
    one.best_sample -= others;
  }
  return differences;
}

class DeviceJudge {
 public:
  DeviceJudge(const PeerGroup& group, Take take)
      : group_(group),
        take_(take),
        all_(group.yardstick()),
        figures_(group.figures(take)),
        nodes_(nodes_of(group)) {
    const std::vector<Figure> firsts = group.figures(Take::first);
    std::vector<Figure> of_nodes;
    std::vector<Figure> differences;
    Count freedom = 0;
    for (const Node& node : nodes_) {
      const auto devices = std::span(firsts).subspan(node.first, node.size);
      of_nodes.push_back(figure_of_node(devices, better()));
      if (node.size < least_siblings) continue;
      std::ranges::copy(against_siblings(devices, better()), std::back_inserter(differences));
      freedom += node.size - 1;
    }
    among_nodes_.emplace(of_nodes, of_nodes.size(), better(), group.rigour());
    if (freedom >= 2 * Yardstick::least_for_statistics)
      within_.emplace(differences, freedom, better(), group.rigour()).for_size(all_.centre());
  }

  std::vector<Suspicion> suspects() const {
    std::vector<Suspicion> found;
    for (const Node& node : nodes_) judge(node, found);
    return found;
  }

 private:
  static constexpr Count least_siblings = 3;

  Better better() const { return group_.kind().better; }

  std::vector<Grade> grades_of(std::span<const Figure> devices) const {
    std::vector<Grade> grades(devices.size());
    std::ranges::transform(devices, grades.begin(),
                           [&](const Figure& one) { return all_.grade(one); });
    if (!within_ || devices.size() < least_siblings) return grades;
    const std::vector<Figure> differences = against_siblings(devices, better());
    for (Count i = 0; i < devices.size(); ++i) {
      if (all_.shortfall(devices[i].value) > all_.least())
        grades[i] = std::max(grades[i], within_->grade(differences[i]));
    }
    return grades;
  }

  /// Whether all of the node's devices, or all but one in eight, share its shortfall.
  bool is_slow_all_over(std::span<const Figure> devices, double behind) const {
    constexpr Count one_in = 8;
    constexpr double sigmas = 3;
    const double slack = std::max(behind / 2, within_ ? sigmas * within_->sigma() : 0);
    const auto escapes = [&](const Figure& one) {
      return all_.shortfall(one.value) < behind - slack;
    };
    return static_cast<Count>(std::ranges::count_if(devices, escapes)) <= devices.size() / one_in;
  }

  void judge(const Node& node, std::vector<Suspicion>& found) const {
    const auto devices = std::span(figures_).subspan(node.first, node.size);
    std::vector<Grade> grades = grades_of(devices);
    const Figure whole = figure_of_node(devices, better());
    const double behind = all_.shortfall(whole.value);
    Grade of_node = node.size > 1 && nodes_.size() > 1 ? among_nodes_->grade(whole) : Grade::fine;
    const double apart = within_ ? within_->bar() : all_.bar();
    const auto stands_out = [&](Count i) {
      return all_.shortfall(devices[i].value) - behind > apart;
    };
    // A device that is only just over the bar, beside others that are only just under it.
    for (Count i = 0; i < node.size && node.size > 1; ++i) {
      const double own = all_.shortfall(devices[i].value);
      if (!stands_out(i) && behind > std::max(own / 2, all_.least()))
        of_node = std::max(of_node, grades[i]);
    }

    const bool blames_node = of_node != Grade::fine && is_slow_all_over(devices, behind);
    if (blames_node) {
      found.push_back({of_node,
                       Subject::node,
                       {group_.at(node.first).host},
                       {},
                       whole.value,
                       among_nodes_->centre(),
                       fmt::format(" across its {} devices", node.size)});
    }
    for (Count i = 0; i < node.size; ++i) {
      if (blames_node && grades[i] <= of_node && !stands_out(i)) continue;
      if (!blames_node && all_.shortfall(devices[i].value) > std::max(behind / 2, all_.least()))
        grades[i] = std::max(grades[i], of_node);
      if (grades[i] == Grade::fine) continue;
      const Count entry = node.first + i;
      const Spot at = group_.at(entry);
      found.push_back({grades[i],
                       at.device < 0 ? Subject::node : Subject::device,
                       at,
                       {},
                       group_.reading(entry, take_).value,
                       all_.centre() * group_.scale(entry)});
    }
  }

  const PeerGroup& group_;
  Take take_;
  const Yardstick& all_;
  std::vector<Figure> figures_;
  std::vector<Node> nodes_;
  std::optional<Yardstick> among_nodes_;
  std::optional<Yardstick> within_;
};

}  // namespace

std::vector<Suspicion> suspect_devices(const PeerGroup& group, Take take) {
  return DeviceJudge(group, take).suspects();
}

}  // namespace shakedown
