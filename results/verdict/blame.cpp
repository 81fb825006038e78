#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/base/enum_names.hpp"
#include "results/text_table.hpp"
#include "results/verdict/checks.hpp"
#include "results/verdict/wording.hpp"

namespace shakedown {
namespace {

using Symptoms = std::vector<Symptom>;

/// Symptoms that are the same but for their place.
auto sameness(const Symptom& one) {
  const bool is_of_a_case = one.evidence != Evidence::hardware;
  using Text = std::string_view;
  return std::tuple(one.severity, one.evidence, is_of_a_case ? Text(one.benchmark) : Text(),
                    is_of_a_case ? Text(one.params) : Text(), Text(one.metric));
}

/// Gives `change` each set of like symptoms among those that `is_wanted`.
template <typename Wanted, typename Change>
void for_like_symptoms(Symptoms& all, const Wanted& is_wanted, const Change& change) {
  std::map<decltype(sameness(all.front())), std::vector<Symptom*>> like;
  for (Symptom& one : all) {
    if (one.evidence != Evidence::contract && is_wanted(one)) like[sameness(one)].push_back(&one);
  }
  for (auto& [key, symptoms] : like) change(symptoms);
  std::erase_if(all, [](const Symptom& one) { return one.reason.empty(); });
}

/// The first stands for them all, and the rest are marked to be dropped.
void fold(const std::vector<Symptom*>& symptoms, Subject subject, Spot at,
          const std::string& lead_in) {
  Symptom& first = *symptoms.front();
  first.subject = subject;
  first.at = at;
  first.peer = {};
  first.reason = lead_in + first.reason;
  for (Count i = 1; i < symptoms.size(); ++i) symptoms[i]->reason.clear();
}

/// An end that many failed links share is at fault, and its partners are not.
void cover_links(const std::vector<Symptom*>& links) {
  const auto ends_of = [](const Symptom& one) {
    const bool is_inside = one.at.host == one.peer.host;
    return is_inside ? std::pair(one.at, one.peer)
                     : std::pair(Spot{one.at.host}, Spot{one.peer.host});
  };
  std::map<Spot, std::map<Spot, std::vector<Symptom*>>> partners;
  for (Symptom* one : links) {
    const auto [from, to] = ends_of(*one);
    partners[from][to].push_back(one);
    if (to != from) partners[to][from].push_back(one);
  }
  const Count enough = links.front()->evidence == Evidence::correctness ? 2 : 3;
  while (!partners.empty()) {
    const auto hub =
        std::ranges::max_element(partners, {}, [](const auto& end) { return end.second.size(); });
    if (hub->second.size() < enough) return;
    std::vector<Symptom*> own;
    for (const auto& [partner, shared] : hub->second) {
      own.insert(own.end(), shared.begin(), shared.end());
      if (partner != hub->first) partners[partner].erase(hub->first);
    }
    fold(own, subject_at(hub->first), hub->first,
         fmt::format("with {} partners, ", hub->second.size()));
    partners.erase(hub);
  }
}

/// What nearly every node shows, or what many show and is no fault, is said once.
void raise_to_fleet(const Fleet& fleet, const std::map<std::string_view, Count>& hosts_of_model,
                    const std::vector<Symptom*>& like) {
  constexpr Count many = 9;
  constexpr double nearly_all = 0.9;
  const bool is_warning = like.front()->severity == Severity::warn;
  std::map<std::tuple<std::string_view, int, std::string>, std::vector<Symptom*>> by_model;
  for (Symptom* one : like) {
    const int position = one->subject == Subject::device ? one->at.device : -1;
    by_model[{model_at(fleet, {one->at.host}), position,
              one->evidence == Evidence::limit ? "" : one->reason}]
        .push_back(one);
  }
  for (const auto& [key, symptoms] : by_model) {
    std::set<int> hosts;
    for (const Symptom* one : symptoms) hosts.insert(one->at.host);
    const auto all = static_cast<double>(hosts_of_model.at(std::get<0>(key)));
    if (hosts.size() < (is_warning ? many : 2) ||
        (!is_warning && static_cast<double>(hosts.size()) < nearly_all * all))
      continue;
    fold(symptoms, Subject::fleet, {},
         fmt::format("on {} ({}), as on {}: ", counted(hosts.size(), "node"),
                     list_of_hosts({hosts.begin(), hosts.end()}, fleet),
                     name_of_subject(*symptoms.front(), fleet)));
  }
}

void raise_to_nodes(const Fleet& fleet, const std::vector<Symptom*>& like) {
  std::map<int, std::vector<Symptom*>> by_host;
  for (Symptom* one : like) by_host[one->at.host].push_back(one);
  for (const auto& [host, symptoms] : by_host) {
    std::set<int> struck;
    for (const Symptom* one : symptoms) struck.insert(one->at.device);
    const auto is_struck = [&](const FleetDevice& device) {
      return struck.contains(device.at.device);
    };
    if (struck.size() > 1 && std::ranges::all_of(devices_on(fleet, host), is_struck))
      fold(symptoms, Subject::node, {host}, fmt::format("on all its {} devices, ", struck.size()));
  }
}

/// Decides whose finding each symptom joins.
class Owners {
 public:
  using Key = std::tuple<Subject, Spot, Spot, std::string>;

  Owners(const Fleet& fleet, const Symptoms& symptoms) {
    for (const Population& one : fleet.populations) {
      if (one.kind.scope == Scope::link) of_links_.insert(one.kind.benchmark);
      if (one.kind.scope == Scope::node && one.kind.params.find("group=node") != std::string::npos)
        of_teams_.insert(one.kind.benchmark);
    }
    for (const Symptom& one : symptoms) {
      if (one.severity != Severity::fail || one.subject == Subject::link ||
          one.subject == Subject::fleet)
        continue;
      const Spot at = one.subject == Subject::node ? Spot{one.at.host} : one.at;
      const auto concerns = [&](const char* start) { return one.metric.starts_with(start); };
      const bool is_on_the_way =
          one.evidence == Evidence::hardware &&
          std::ranges::any_of(std::array{"pcie_", "nvlink", "xgmi", "rate", "state", "ports"},
                              concerns);
      if (is_on_the_way || of_links_.contains(one.benchmark)) slows_links_.insert(at);
      if (one.evidence == Evidence::correctness) broken_.insert(at);
      if (one.subject == Subject::device) failed_devices_.insert(at);
      if (one.subject == Subject::node && !one.benchmark.empty())
        node_cases_.emplace(at.host, one.benchmark);
    }
  }

  Key of(const Symptom& one) const {
    if (one.subject == Subject::fleet) return {Subject::fleet, {}, {}, fleet_topic(one)};
    if (one.evidence == Evidence::contract) return {one.subject, one.at, one.peer, "contract"};
    if (one.subject == Subject::link) return of_link(one);
    const Spot node{one.at.host};
    if (one.subject == Subject::device) {
      const bool is_like_its_node =
          one.severity == Severity::warn && node_cases_.contains({node.host, one.benchmark});
      return place(is_like_its_node ? node : one.at);
    }
    // A rail of a GPU that is known to be broken, or a collective that such a GPU holds back.
    if (one.at.device >= 0 && slows_links_.contains(one.at)) return place(one.at);
    const auto device = failed_devices_.upper_bound(node);
    if (of_teams_.contains(one.benchmark) && device != failed_devices_.end() &&
        device->host == node.host)
      return place(*device);
    return place(node);
  }

 private:
  static Key place(Spot at) { return {subject_at(at), at, {}, ""}; }

  static std::string fleet_topic(const Symptom& one) {
    const bool is_of_a_case = one.severity == Severity::fail && !one.benchmark.empty();
    return is_of_a_case ? fmt::format("{} {}", name_of(one.evidence), one.benchmark) : one.reason;
  }

  Key of_link(const Symptom& one) const {
    for (const Spot at : {one.at, one.peer, Spot{one.at.host}, Spot{one.peer.host}}) {
      if (slows_links_.contains(at) ||
          (one.evidence == Evidence::correctness && broken_.contains(at)))
        return place(at);
    }
    const bool is_inside = one.at.host == one.peer.host;
    const Spot from = is_inside ? one.at : Spot{one.at.host};
    const Spot to = is_inside ? one.peer : Spot{one.peer.host};
    return {Subject::link, std::min(from, to), std::max(from, to), ""};
  }

  std::set<std::string_view> of_links_;
  std::set<std::string_view> of_teams_;
  std::set<Spot> slows_links_;
  std::set<Spot> broken_;
  std::set<Spot> failed_devices_;
  std::set<std::pair<int, std::string>> node_cases_;
};

double effect_of(const Symptom& one) {
  const double ratio = one.value / one.expected;
  return ratio >= 0 && one.evidence != Evidence::correctness ? std::min(ratio, 1 / ratio) : 1;
}

Finding make_finding(const Fleet& fleet, const Owners::Key& owner, Symptoms symptoms) {
  const Subject subject = std::get<0>(owner);
  std::ranges::stable_sort(symptoms, {}, [&](const Symptom& one) {
    return std::tuple(one.severity, one.subject != subject, one.evidence, effect_of(one));
  });
  std::set<std::tuple<Spot, Spot, std::string, std::string>> seen;
  std::erase_if(symptoms, [&](const Symptom& one) {
    return !seen.emplace(one.at, one.peer, one.params, one.reason).second;
  });

  Symptom lead = symptoms.front();
  lead.subject = subject;
  if (subject != Subject::link) {
    lead.at = std::get<1>(owner);
    lead.peer = {};
  }
  // The causes are worth saying in full; more effects are not.
  constexpr Count most_told = 4;
  std::set<std::string_view> told{symptoms.front().reason};
  lead.reason = name_of_subject(lead, fleet) + ": " + lead.reason;
  for (const Symptom& one : symptoms) {
    const bool is_cause = one.evidence >= Evidence::hardware;
    if (is_cause && told.size() < most_told && told.insert(one.reason).second)
      lead.reason += "; " + one.reason;
  }
  if (symptoms.size() > told.size())
    lead.reason += fmt::format(" (and {})", counted(symptoms.size() - told.size(), "more symptom"));
  return {std::move(lead), std::move(symptoms)};
}

}  // namespace

std::vector<Finding> group_symptoms(const Fleet& fleet, Symptoms symptoms) {
  for_like_symptoms(
      symptoms,
      [](const Symptom& one) {
        return one.subject == Subject::link && one.evidence != Evidence::peers;
      },
      cover_links);
  std::map<std::string_view, Count> hosts_of_model;
  for (int host = 0; host < std::ssize(fleet.hosts); ++host)
    ++hosts_of_model[model_at(fleet, {host})];
  for_like_symptoms(
      symptoms, [](const Symptom& one) { return one.subject == Subject::device; },
      [&](const auto& like) { raise_to_nodes(fleet, like); });
  const auto may_be_general = [](const Symptom& one) {
    const bool is_of_design =
        one.evidence == Evidence::hardware &&
        ((one.metric.starts_with("pcie_") && one.expected > 0) || one.metric == "xid_events");
    return one.at.host >= 0 && one.subject != Subject::link &&
           (one.evidence == Evidence::limit || one.evidence == Evidence::inventory || is_of_design);
  };
  for_like_symptoms(symptoms, may_be_general,
                    [&](const auto& like) { raise_to_fleet(fleet, hosts_of_model, like); });

  const Owners owners(fleet, symptoms);
  std::map<Owners::Key, Symptoms> owned;
  for (Symptom& one : symptoms) owned[owners.of(one)].push_back(std::move(one));
  std::vector<Finding> findings;
  findings.reserve(owned.size());
  for (auto& [owner, own] : owned) findings.push_back(make_finding(fleet, owner, std::move(own)));
  std::ranges::stable_sort(findings, {}, [](const Finding& one) {
    return std::tuple(one.lead.severity, one.lead.evidence == Evidence::contract, one.lead.at);
  });
  return findings;
}

}  // namespace shakedown
