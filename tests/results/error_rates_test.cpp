// How often a verdict is wrong, on synthetic fleets. SHAKEDOWN_FLEETS=100 gives the figures in
// docs/verdict.md.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "results/verdict/judge.hpp"

namespace shakedown {
namespace {

struct Scene {
  const char* name;
  int nodes = 256;
  int models = 1;
  int faults = 24;
  double least_fault = 0.10;
  double tail_freedom = 0;  ///< of Student's t; 0 for normal noise, and then there is no retest
  bool is_a_fifth_bad = false;
  int switch_size = 0;
};
void PrintTo(const Scene& scene, std::ostream* out) { *out << scene.name; }

constexpr int devices_of_node = 8;
constexpr int metrics = 40;  // the last is of links
constexpr int link_rounds = 32;

using Place = std::tuple<Subject, Spot, int>;  // the last is a link's other host

struct Fault {
  Place place;
  int metric;
  double size;
};

/// A metric's noise is partly its node's and partly each reading's own.
class SyntheticFleet {
 public:
  SyntheticFleet(const Scene& scene, int seed, bool is_healthy) : scene_(scene), random_(seed) {
    fleet.runs.push_back({});
    fleet.texts = {"", "inter-node"};
    for (int host = 0; host < scene.nodes; ++host) {
      fleet.hosts.push_back(fmt::format("n{:03}", host));
      for (int device = 0; device < devices_of_node; ++device)
        fleet.devices.push_back({{host, device}, "cuda", model_of(host)});
    }
    for (int metric = 0; metric < metrics; ++metric) {
      sigmas_.push_back(metric == 0 ? 0.02 : 0.0005 * std::pow(40, uniform()));
      node_shares_.push_back(scene.nodes == 1 ? 0 : 0.8 * uniform());
    }
    pair_nodes();
    if (!is_healthy) plant();
    measure(0, [](int, Spot, int) { return true; });
  }

  /// Measures again what any finding names, as `accept` does.
  void retest(const Verdict& verdict) {
    std::set<std::pair<int, int>> suspects;
    for (const Finding& finding : verdict.findings) {
      for (const Symptom& one : finding.symptoms)
        suspects.emplace(std::stoi(one.benchmark), one.at.host);
    }
    measure(1, [&](int metric, Spot at, int peer) {
      return suspects.contains({metric, at.host}) || suspects.contains({metric, peer});
    });
    for (Population& population : fleet.populations) {
      std::ranges::stable_sort(population.observations, {},
                               [](const Observation& one) { return std::pair(one.at, one.peer); });
    }
  }

  Fleet fleet;
  std::vector<Fault> faults;

 private:
  double uniform() { return std::uniform_real_distribution()(random_); }
  int below(int bound) { return static_cast<int>(random_() % bound); }
  std::string model_of(int host) const { return host % scene_.models == 0 ? "A" : "B"; }

  double noise() {
    const double freedom = scene_.tail_freedom;
    if (freedom == 0) return normal_(random_);
    return std::student_t_distribution(freedom)(random_) * std::sqrt((freedom - 2) / freedom);
  }

  void pair_nodes() {
    std::vector<int> order(scene_.nodes);
    std::iota(order.begin(), order.end(), 0);
    for (int round = 0; round < link_rounds; ++round) {
      std::ranges::shuffle(order, random_);
      for (int i = 0; i + 1 < scene_.nodes; i += 2)
        links_.insert({{order[i], order[i + 1]}, {order[i + 1], order[i]}});
    }
  }

  /// On nodes of their own, so that each has one right answer.
  void plant() {
    std::vector<int> hosts(scene_.nodes);
    std::iota(hosts.begin(), hosts.end(), 0);
    std::ranges::shuffle(hosts, random_);
    const int count = scene_.is_a_fifth_bad ? scene_.nodes / 5 : scene_.faults;
    const std::set<int> taken(hosts.begin(), hosts.begin() + count);
    const int shared_metric = below(metrics);
    for (const int host : taken) {
      const int kind = scene_.nodes == 1 ? 0 : below(4);
      int metric = kind < 2 ? below(metrics - 1) : metrics - 1;
      Place place{Subject::node, {host}, -1};
      if (scene_.is_a_fifth_bad) {
        metric = shared_metric;
      } else if (kind == 0) {
        place = {Subject::device, {host, below(devices_of_node)}, -1};
      } else if (kind == 3) {
        auto link = std::next(links_.lower_bound({host, 0}), below(link_rounds / 2));
        while (taken.contains(link->second)) ++link;
        place = {Subject::link, {std::min(host, link->second)}, std::max(host, link->second)};
      }
      faults.push_back({place, metric, std::max(scene_.least_fault, 8 * sigmas_[metric])});
    }
  }

  template <typename Wanted>
  void measure(int attempt, const Wanted& is_wanted) {
    for (int metric = 0; metric < metrics; ++metric) {
      const bool is_link = metric == metrics - 1;
      if (is_link && scene_.nodes == 1) continue;
      const Better better = metric % 3 == 1 ? Better::lower : Better::higher;
      std::map<Place, double> sizes;
      for (const Fault& fault : faults) {
        if (fault.metric == metric) sizes[fault.place] = fault.size;
      }
      const auto size_at = [&](const Place& place) {
        return sizes.contains(place) ? sizes[place] : 0;
      };
      if (attempt == 0) {
        for (int model = 0; model < scene_.models; ++model) {
          fleet.populations.push_back({{"cuda", std::to_string(metric), "", "speed", "1", better,
                                        is_link ? Scope::link : Scope::device, model_of(model),
                                        is_link ? "inter-node" : ""},
                                       true});
        }
        for (int host = 0; host < scene_.nodes; ++host) node_effects_.push_back(normal_(random_));
      }
      const auto add = [&](Spot at, Spot peer, double level, double fault) {
        if (!is_wanted(metric, at, peer.host)) return;
        const double share = node_shares_[metric];
        const double stray = std::sqrt(share) * node_effects_[metric * scene_.nodes + at.host] +
                             std::sqrt(1 - share) * noise();
        const double value =
            level * (1 + sigmas_[metric] * stray + (better == Better::higher ? -fault : fault));
        fleet.populations[metric * scene_.models + at.host % scene_.models].observations.push_back(
            {at, peer, 0, attempt, is_link ? 1 : 0, value});
      };
      for (int host = 0; !is_link && host < scene_.nodes; ++host) {
        const double of_node = size_at({Subject::node, {host}, -1});
        for (int device = 0; device < devices_of_node; ++device)
          add({host, device}, {}, host % scene_.models == 0 ? 100 : 70,
              std::max(of_node, size_at({Subject::device, {host, device}, -1})));
      }
      if (!is_link) continue;
      for (const auto& [from, to] : links_) {
        const bool is_near =
            scene_.switch_size > 0 && from / scene_.switch_size == to / scene_.switch_size;
        add({from, 0}, {to, 0}, is_near ? 130 : 100,
            std::max({size_at({Subject::node, {from}, -1}), size_at({Subject::node, {to}, -1}),
                      size_at({Subject::link, {std::min(from, to)}, std::max(from, to)})}));
      }
    }
  }

  Scene scene_;
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  std::vector<double> sigmas_;
  std::vector<double> node_shares_;
  std::vector<double> node_effects_;
  std::set<std::pair<int, int>> links_;
};

std::set<Place> failures_in(SyntheticFleet& synthetic, const Scene& scene) {
  Verdict verdict = judge(synthetic.fleet, {});
  if (scene.tail_freedom > 0) {
    synthetic.retest(verdict);
    verdict = judge(synthetic.fleet, {});
  }
  std::set<Place> places;
  for (const auto& [lead, symptoms] : verdict.findings) {
    if (lead.severity != Severity::fail) continue;
    const auto [low, high] = std::minmax(lead.at.host, lead.peer.host);
    places.insert(lead.subject == Subject::link ? Place{lead.subject, {low}, high}
                                                : Place{lead.subject, lead.at, -1});
  }
  return places;
}

class ErrorRates : public ::testing::TestWithParam<Scene> {};

TEST_P(ErrorRates, HealthyFleetsPassAndFaultsAreBlamedOnTheRightThing) {
  const Scene& scene = GetParam();
  const char* const asked = std::getenv("SHAKEDOWN_FLEETS");
  const int fleets = asked != nullptr ? std::stoi(asked) : scene.nodes == 1 ? 100 : 4;
  int false_alarms = 0;
  Count planted = 0;
  Count found = 0;
  Count innocent = 0;
  for (int seed = 0; seed < fleets; ++seed) {
    SyntheticFleet healthy(scene, 2 * seed, true);
    false_alarms += failures_in(healthy, scene).empty() ? 0 : 1;
    SyntheticFleet faulty(scene, 2 * seed + 1, false);
    std::set<Place> failures = failures_in(faulty, scene);
    planted += faulty.faults.size();
    for (const Fault& fault : faulty.faults) found += failures.erase(fault.place);
    innocent += failures.size();
  }
  fmt::print(
      "{}: {} of {} healthy fleets failed; {} of {} faults were blamed rightly; {} other "
      "failures\n",
      scene.name, false_alarms, fleets, found, planted, innocent);
  EXPECT_LE(50 * false_alarms, fleets);
  EXPECT_LE(planted - found, ceil_div(planted, 100));
  EXPECT_LE(innocent, ceil_div(planted, 100));
}

INSTANTIATE_TEST_SUITE_P(
    Verdict, ErrorRates,
    ::testing::Values(Scene{.name = "plain"}, Scene{.name = "two_models", .models = 2},
                      Scene{.name = "a_fifth_bad", .is_a_fifth_bad = true},
                      Scene{.name = "heavy_tails", .tail_freedom = 3},
                      Scene{.name = "switches", .switch_size = 32},
                      Scene{.name = "eight_devices", .nodes = 1, .faults = 1, .least_fault = 0.2}),
    [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace shakedown
