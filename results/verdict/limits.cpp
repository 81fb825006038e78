// Floors that follow from what the hardware is rated for, so that they need no peers.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/text.hpp"
#include "results/verdict/checks.hpp"
#include "results/verdict/wording.hpp"

namespace shakedown {
namespace {

struct Rated {
  double rate = 0;  ///< 0 if it is not known
  std::string of_what;
};

/// In GB/s each way, less the line code.
double pcie_lane_rate(double generation) {
  constexpr std::array rates{0.25, 0.5, 0.985, 1.969, 3.938, 7.563};
  return generation >= 1 && generation <= rates.size()
             ? rates.at(static_cast<Count>(generation) - 1)
             : 0;
}

bool is_large_enough(const Floor& floor, const Category& kind) {
  if (floor.size_key.empty()) return true;
  const Params params = Params::decode(kind.params);
  return params.has(floor.size_key) &&
         parse_count(params.text(floor.size_key)).value_or(0) >= floor.least_size;
}

/// The best and the worst that each place reached, on any link.
std::vector<Standing> best_of_each_place(const Population& population) {
  std::vector<Standing> places;
  for (const Standing& one : standings_of(population)) {
    if (places.empty() || places.back().best->at != one.best->at) {
      places.push_back(one);
    } else if (one.best->value > places.back().best->value) {
      places.back() = one;
    }
  }
  return places;
}

class Ratings {
 public:
  Ratings(const Fleet& fleet, const FactTable& facts, const Population& population,
          const std::vector<Standing>& places)
      : fleet_(fleet), facts_(facts) {
    for (const Standing& one : places) ++sharing_[{one.best->at.host, one.best->link}];
    Category sibling = population.kind;
    sibling.metric = "fraction_of_peak";
    sibling.unit = "1";
    const auto found = std::ranges::find(fleet.populations, sibling, &Population::kind);
    if (found == fleet.populations.end()) return;
    for (const Standing& one : standings_of(*found)) fractions_[one.best->at] = one.best->value;
  }

  Rated of(Rating rating, const Observation& one) const {
    const auto of_gpu = [&](const char* name) {
      return facts_.number(one.at, "gpu", name).value_or(0);
    };
    constexpr double nvlink_rate = 25;  // each way, from Volta to Hopper; Blackwell's are faster
    switch (rating) {
      case Rating::device_peak: {
        const auto fraction = fractions_.find(one.at);
        if (fraction == fractions_.end() || fraction->second <= 0) return {};
        return {one.value / fraction->second, "its peak"};
      }
      case Rating::pcie_link:
        return {pcie_lane_rate(of_gpu("pcie_max_generation")) * of_gpu("pcie_max_width"),
                "its PCIe link's rate"};
      case Rating::nvlinks:
        return {nvlink_rate * of_gpu("nvlinks_up"), "its NVLinks' rate"};
      case Rating::nic_port:
        return of_port(one);
    }
    return {};
  }

 private:
  /// A link is "inter-node mlx5_0:1". Plain TCP says more of the host than of its port.
  Rated of_port(const Observation& one) const {
    const std::vector<std::string> words = split(fleet_.texts[one.link], ' ');
    const std::vector<std::string> port = split(words.size() > 1 ? words[1] : "", ':');
    if (port.size() != 2) return {};
    const double gigabits =
        facts_.number({one.at.host}, fmt::format("nic {} port {}", port[0], port[1]), "rate")
            .value_or(0);
    const Count ranks = sharing_.at({one.at.host, one.link});
    return {gigabits / 8 / static_cast<double>(ranks),
            fmt::format("{}{}'s rate", ranks > 1 ? "its share of " : "", words[1])};
  }

  const Fleet& fleet_;
  const FactTable& facts_;
  std::map<Spot, double> fractions_;
  std::map<std::pair<int, int>, Count> sharing_;
};

/// Its link names what carried it, and that is no port, though the node has one that works.
bool went_round_the_fabric(const Observation& one, const Fleet& fleet, const FactTable& facts) {
  const std::string& link = fleet.texts[one.link];
  if (!link.starts_with("inter-node ") || link.find(':') != std::string::npos) return false;
  const Spot node{one.at.host};
  for (auto fact = facts.all().lower_bound({"link_layer", ""});
       fact != facts.all().end() && fact->first.first == "link_layer"; ++fact) {
    const std::string_view port = fact->first.second;
    if (lower_case(facts.text(node, port, "link_layer")) == "infiniband" &&
        facts.text(node, port, "state") == "active")
      return true;
  }
  return false;
}

void apply_floor(const Floor& floor, const Population& population, const Fleet& fleet,
                 const FactTable& facts, const Guide& guide, Dossier& dossier) {
  const Category& kind = population.kind;
  const std::vector<Standing> places = best_of_each_place(population);
  const Ratings ratings(fleet, facts, population, places);
  for (const Standing& one : places) {
    const auto [rate, of_what] = ratings.of(floor.rating, *one.best);
    if (floor.rating == Rating::nic_port && went_round_the_fabric(*one.best, fleet, facts)) {
      dossier.gaps.push_back(
          {kind.benchmark,
           {one.best->at.host},
           true,
           "MPI did not use the node's InfiniBand ports; check its transport, such as UCX_TLS"});
    }
    if (!(rate > 0) || one.best->at.host < 0) continue;
    dossier.speed_was_judged[one.best->at.host] = true;
    const double least = floor.fraction * rate;
    if (one.worst->value >= least) continue;
    const bool lasts = one.best->value < least;
    Symptom& symptom = dossier.symptoms.emplace_back(symptom_of(kind, Evidence::limit));
    symptom.severity = lasts ? Severity::fail : Severity::warn;
    symptom.at = one.best->at;
    symptom.subject = floor.rating == Rating::nic_port ? Subject::node : subject_at(symptom.at);
    symptom.value = lasts ? one.best->value : one.worst->value;
    symptom.expected = least;
    symptom.reason = fmt::format(
        "{} {}{} is {:.0f}% of {}, and healthy hardware passes {:.0f}%{}", label_of(kind, guide),
        brief(symptom.value, kind.unit), kind.scope == Scope::link ? " at best" : "",
        std::floor(100 * symptom.value / rate), of_what, 100 * floor.fraction,
        lasts ? "" : ", as it did when it was measured again");
  }
}

}  // namespace

void check_limits(const Fleet& fleet, const FactTable& facts, const Guide& guide,
                  Dossier& dossier) {
  for (const Population& population : fleet.populations) {
    const Category& kind = population.kind;
    for (const Floor& floor : guide.floors) {
      const bool has_its_unit = floor.rating == Rating::device_peak || kind.unit == "GB/s";
      if (kind.backend != "emu" && has_its_unit && floor.pattern.matches(kind) &&
          is_large_enough(floor, kind))
        apply_floor(floor, population, fleet, facts, guide, dossier);
    }
  }
}

}  // namespace shakedown
