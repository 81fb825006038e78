#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "results/verdict/checks.hpp"
#include "results/verdict/peer_group.hpp"
#include "results/verdict/robust.hpp"
#include "results/verdict/tiers.hpp"
#include "results/verdict/wording.hpp"

namespace shakedown {
namespace {

/// The chance that a healthy fleet with normal noise fails, before the least effect lowers it.
constexpr double false_alarms = 0.01;
/// A doubtful reading that is this far behind is too likely a fault to pass.
constexpr double too_far_to_pass = 0.25;

bool is_comparable(const Population& population) {
  const Category& kind = population.kind;
  const std::vector<Observation>& all = population.observations;
  return kind.scope != Scope::job && all.front().at.host >= 0 &&
         (kind.scope != Scope::link || !kind.link_kind.empty()) &&
         (all.front().at != all.back().at || all.front().peer != all.back().peer);
}

/// Readings that their retests took back show how often noise alone goes how far. The margin is
/// widened until it is unlikely that any healthy device goes beyond it every time.
void learn_from_retests(const std::vector<const Population*>& populations, Rigour& rigour) {
  std::vector<double> strays;                     // in margins
  std::vector<std::pair<double, Count>> visible;  // from how many margins up, in how many readings
  for (const Population* population : populations) {
    const PeerGroup group(*population, rigour);
    const Yardstick& yardstick = group.yardstick();
    if (yardstick.margin() == 0) continue;
    visible.emplace_back(yardstick.bar() / yardstick.margin(), group.size());
    for (Count i = 0; i < group.size(); ++i) {
      const double first = yardstick.shortfall(group.figure(i, Take::first).value);
      const double best = yardstick.shortfall(group.figure(i, Take::best).value);
      if (first > yardstick.bar() && best < yardstick.bar() / 2)
        strays.push_back(first / yardstick.margin());
    }
  }
  constexpr double step = 1.03;
  for (Count retests = 1; retests < rigour.strictness.size(); ++retests) {
    for (double& margins = rigour.strictness[retests];; margins *= step) {
      double readings = 1;
      for (const auto& [from, count] : visible)
        readings += from <= margins ? static_cast<double>(count) : 0;
      const auto beyond = static_cast<double>(
          std::ranges::count_if(strays, [&](double stray) { return stray > margins; }));
      // One stray reading says little of how common they are.
      if (beyond <= 1 || readings * std::pow(beyond / readings, retests + 1) <= false_alarms) break;
    }
  }
}

class PeerCheck {
 public:
  PeerCheck(const Fleet& fleet, const Guide& guide, Dossier& dossier)
      : fleet_(fleet), guide_(guide), dossier_(dossier) {}

  void judge(const PeerGroup& group) {
    const bool has_links = group.kind().scope == Scope::link;
    const Category& kind = group.kind();
    // The two directions of one link are not each other's peers.
    if (!has_links || group.size() > 2 || group.at(0) != group.peer(1)) {
      for (Count i = 0; i < group.size(); ++i) dossier_.speed_was_judged[group.at(i).host] = true;
      if (group.hosts() == 1) alone_.insert(group.at(0).host);
    } else {
      note_unjudged(kind);
    }
    fabric_has_switches_ =
        fabric_has_switches_ || (group.has_switches() && kind.link_kind != "intra-node");
    note_design(group);
    LinkSuspicions now = suspects(group, Take::best);
    std::set<int> named;
    for (Suspicion& one : now.all) {
      judge_suspicion(kind, one);
      named.insert(one.at.host);
    }
    note_two_speeds(group, named);
    if (!now.across_switches.empty() && kind.link_kind != "intra-node") {
      Symptom symptom = fleet_warning(kind);
      symptom.reason += fmt::format(
          " is worse for some links of {}, as it is across a switch; no node is at fault",
          list_of_hosts(now.across_switches, fleet_));
      add_once("switch " + kind.benchmark, std::move(symptom));
    }
    if (!now.unclear.empty() && !fabric_has_switches_)
      unclear_[kind.benchmark].insert(now.unclear.begin(), now.unclear.end());
    if (!group.has_repeats()) return;
    for (Suspicion& one : suspects(group, Take::worst).all) {
      one.grade = Grade::doubtful;
      if (!named.contains(one.at.host))
        report(kind, one, ", but not each time that it was measured");
    }
  }

  void note_unjudged(const Category& kind) { without_peers_.insert(kind.benchmark); }

  void add_gaps() {
    const auto add = [&](const auto& by_benchmark, const char* why) {
      for (const auto& [benchmark, hosts] : by_benchmark)
        dossier_.gaps.push_back({benchmark, {hosts.begin(), hosts.end()}, true, benchmark + why});
    };
    add(too_noisy_,
        " was far behind its peers, but too noisy to judge; run it again on an idle node, with "
        "more --passes");
    add(unclear_,
        " was slow on links that may only cross a switch; run parallel.links with all its rounds "
        "to tell");
    if (!alone_.empty())
      dossier_.gaps.push_back({"",
                               {alone_.begin(), alone_.end()},
                               false,
                               "some speeds were compared only among the node's own devices"});
    if (!without_peers_.empty()) {
      dossier_.gaps.push_back({"",
                               {},
                               false,
                               "some speeds had no peers: " +
                                   join({without_peers_.begin(), without_peers_.end()}, ", ")});
    }
  }

 private:
  LinkSuspicions suspects(const PeerGroup& group, Take take) const {
    if (group.kind().scope == Scope::link) return suspect_links(group, take, fleet_);
    return {suspect_devices(group, take)};
  }

  bool is_advisory(const Category& kind) const {
    return std::ranges::any_of(guide_.advisory,
                               [&](const CasePattern& one) { return one.matches(kind); });
  }

  void judge_suspicion(const Category& kind, Suspicion& one) {
    constexpr double two_more_switches = 1;  // microseconds
    const double behind = worse_by(kind.better, one.value, one.expected);
    const bool is_far = one.may_be_far && kind.link_kind != "intra-node" &&
                        ((kind.unit == "us" && behind < two_more_switches) ||
                         (one.subject == Subject::link && fabric_has_switches_));
    const char* doubt = one.grade == Grade::slow ? "" : ", but noise could explain that";
    if (is_far || is_advisory(kind)) {
      one.grade = Grade::doubtful;
      doubt = is_far ? ", but a longer way through the switches could explain that" : "";
    } else if (one.grade == Grade::doubtful && behind > too_far_to_pass * std::abs(one.expected)) {
      too_noisy_[kind.benchmark].insert(one.at.host);
    }
    report(kind, one, doubt);
  }

  void block_once(const std::string& key, Gap gap) {
    if (said_.insert(key).second) dossier_.gaps.push_back(std::move(gap));
  }

  void note_two_speeds(const PeerGroup& group, const std::set<int>& named) {
    const Category& kind = group.kind();
    TwoSpeeds two = find_two_speeds(group);
    std::erase_if(two.slow_hosts, [&](int host) { return named.contains(host); });
    if (two.slow_hosts.empty() || is_advisory(kind)) return;
    for (const int host : std::set(two.slow_hosts.begin(), two.slow_hosts.end()))
      report(kind, {Grade::doubtful, Subject::node, {host}, {}, two.slow, two.fast},
             ", and too many are as slow for peers to judge them");
    block_once("two " + kind.benchmark,
               {kind.benchmark, std::move(two.slow_hosts), true,
                fmt::format("{} has two levels, {} and {}; learn a baseline from the faster nodes, "
                            "or test each kind apart",
                            label_of(kind, guide_), brief(two.slow), brief(two.fast, kind.unit))});
  }

  void report(const Category& kind, const Suspicion& one, const char* doubt) {
    Symptom& symptom = dossier_.symptoms.emplace_back(symptom_of(kind, Evidence::peers));
    symptom.severity = one.grade == Grade::slow ? Severity::fail : Severity::warn;
    symptom.subject = one.subject;
    symptom.at = one.at;
    symptom.peer = one.peer;
    symptom.value = one.value;
    symptom.expected = one.expected;
    symptom.reason =
        fmt::format("{} {}{}, peers {}{}", label_of(kind, guide_), brief(one.value, kind.unit),
                    one.where, brief(one.expected), doubt);
  }

  Symptom fleet_warning(const Category& kind) const {
    Symptom symptom = symptom_of(kind, Evidence::peers);
    symptom.severity = Severity::warn;
    symptom.subject = Subject::fleet;
    symptom.reason = label_of(kind, guide_);
    return symptom;
  }

  void add_once(const std::string& key, Symptom symptom) {
    if (said_.insert(key).second) dossier_.symptoms.push_back(std::move(symptom));
  }

  /// What the comparison allowed for is told, and beyond some point it cannot be by design.
  void note_design(const PeerGroup& group) {
    const Category& kind = group.kind();
    const bool has_links = kind.scope == Scope::link;
    if (has_links && kind.better == Better::lower) return;
    Count worst = 0;
    Count best = 0;
    for (Count i = 0; i < group.size(); ++i) {
      if (worse_by(kind.better, group.scale(i), group.scale(worst)) > 0) worst = i;
      if (worse_by(kind.better, group.scale(i), group.scale(best)) < 0) best = i;
    }
    const double slow = group.yardstick().centre() * group.scale(worst);
    const double fast = group.yardstick().centre() * (has_links ? group.scale(best) : 1);
    const double times = std::max(slow / fast, fast / slow);
    const bool is_inside = kind.link_kind == "intra-node";
    constexpr double usual_inside_nodes = 4.5;  // as between the dies of an MI250X
    constexpr double usual_across_switches = 1.25;
    const double usual = is_inside              ? usual_inside_nodes
                         : group.has_switches() ? usual_across_switches
                                                : 1 + group.rigour().least_effect;
    if (!(times > usual)) return;
    const std::string where =
        is_inside ? fmt::format("between devices {} and {}", group.at(worst).device,
                                group.peer(worst).device)
        : group.has_switches()
            ? "across switches"
            : fmt::format("for device {} of nearly every node", group.at(worst).device);
    Symptom symptom = fleet_warning(kind);
    symptom.value = slow;
    symptom.expected = fast;
    symptom.reason += fmt::format(" is {} {}, and {} elsewhere; check that it is built so",
                                  brief(slow, kind.unit), where, brief(fast));
    // Two devices may share one bus or NIC, and eight nodes one uplink.
    const double most_by_design = group.has_switches() ? 8.5 : 2.2;
    if (!is_inside && times > most_by_design)
      block_once("design " + kind.benchmark, {kind.benchmark, {}, true, symptom.reason});
    add_once("position " + kind.benchmark, std::move(symptom));
  }

  const Fleet& fleet_;
  const Guide& guide_;
  Dossier& dossier_;
  std::set<std::string> said_;
  bool fabric_has_switches_ = false;
  std::set<int> alone_;
  std::set<std::string> without_peers_;
  std::map<std::string, std::set<int>> too_noisy_;
  std::map<std::string, std::set<int>> unclear_;
};

}  // namespace

void check_peers(const Fleet& fleet, const Criteria& criteria, Dossier& dossier) {
  const std::vector<bool> speeds = speeds_of(fleet);
  PeerCheck check(fleet, criteria.guide, dossier);
  std::vector<const Population*> comparable;
  double comparisons = 1;
  bool has_retests = false;
  for (Count i = 0; i < speeds.size(); ++i) {
    const Population& population = fleet.populations[i];
    if (!speeds[i] || population.kind.scope == Scope::job) continue;
    if (!is_comparable(population)) {
      check.note_unjudged(population.kind);
      continue;
    }
    comparable.push_back(&population);
    for (const Observation& one : population.observations) {
      has_retests = has_retests || one.attempt > 0;
      comparisons += one.attempt > 0 ? 0 : 2;  // with the fleet, and with its node
    }
  }
  Rigour rigour{criteria.least_effect, normal_quantile(false_alarms / comparisons)};
  if (has_retests) learn_from_retests(comparable, rigour);
  // A test of all pairs comes before one of some pairs, as it shows the switches.
  std::ranges::stable_sort(comparable, std::greater(), [](const Population* one) {
    return one->kind.scope == Scope::link ? one->observations.size() : 0;
  });
  for (const Population* population : comparable) check.judge(PeerGroup(*population, rigour));
  check.add_gaps();
}

}  // namespace shakedown
