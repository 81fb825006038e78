#include "results/rules/contract.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/enum_names.hpp"
#include "core/base/text.hpp"
#include "core/benchmark/statistics.hpp"
#include "results/conditions.hpp"
#include "results/rules/catalogue.hpp"

namespace shakedown {
namespace {

double reduced(Statistic statistic, const std::vector<double>& values) {
  const Statistics all = summarise(values);
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  const auto count = static_cast<double>(values.size());
  switch (statistic) {
    case Statistic::min:
      return all.min;
    case Statistic::median:
      return all.median;
    case Statistic::mean:
      return sum / count;
    case Statistic::max:
      return all.max;
    case Statistic::sum:
      return sum;
    case Statistic::spread:
      return all.max == all.min ? 0 : (all.max - all.min) / std::abs(all.median);
    case Statistic::count:
      return count;
  }
  return no_value;
}

/// One clause, on every node or on the job.
class ClauseJudge {
 public:
  ClauseJudge(const Fleet& fleet, const Clause& clause, Catalogue& catalogue, Dossier& dossier)
      : fleet_(fleet),
        clause_(clause),
        catalogue_(catalogue),
        dossier_(dossier),
        match_(catalogue.find(clause)),
        side_(side()),
        statistic_(
            clause.statistic.value_or(side_ == Better::higher ? Statistic::min : Statistic::max)) {
    if (statistic_ == Statistic::spread && clause.limit.unit != "%")
      throw InputError(clause.origin, "write the limit of a spread as a share, such as \"5%\"");
    factor_from(match_.metric.unit);  // refuses its unit, measured or not
  }

  bool is_of_the_job() const { return match_.is_of_the_job; }

  /// Gives the hosts that the clause is for.
  std::vector<int> judge() {
    gather();
    std::vector<int> hosts;
    for (const FleetDevice* device : catalogue_.devices_of(clause_)) {
      if (hosts.empty() || hosts.back() != device->at.host) hosts.push_back(device->at.host);
      nodes_[device->at.host].devices.push_back(device->at);
    }
    if (is_of_the_job() && !hosts.empty()) {
      hosts = {-1};
    } else if (nodes_.contains(-1)) {
      hosts.push_back(-1);
    }
    Gap gap{clause_.pattern.benchmark, {}, true};
    bool has_gap = false;
    for (const int host : hosts) {
      if (judge_node(host, nodes_[host]) != Ruling::inconclusive) continue;
      has_gap = true;
      if (host >= 0) gap.hosts.push_back(host);
    }
    if (has_gap) {
      gap.reason = printable(fmt::format("clause '{}' ({}) was not measured in full; run {}",
                                         clause_.name, clause_.origin, case_text()));
      dossier_.gaps.push_back(std::move(gap));
    }
    return hosts;
  }

 private:
  /// One device or link. Its values are in the clause's unit, unless the statistic is relative.
  struct Entry {
    const Observation* last;
    double first;
    double settled;  ///< after its retests
  };
  struct Readings {
    const Category* kind = nullptr;
    std::vector<Entry> entries;
  };
  struct Node {
    std::map<std::pair<std::string, std::string>, Readings> cases;  // by back end and params
    std::vector<Spot> devices;
    bool lost_a_reading = false;
  };

  bool is_relative() const {
    return statistic_ == Statistic::spread || statistic_ == Statistic::count;
  }

  Better side() const {
    if (clause_.side != Better::none) return clause_.side;
    if (clause_.statistic == Statistic::spread) return Better::lower;
    if (clause_.statistic == Statistic::count) return Better::higher;
    if (match_.metric.better != Better::none) return match_.metric.better;
    throw InputError(clause_.origin, "the metric has no better side; write floor or ceiling");
  }

  /// From a value in `unit`, or from the pure number of a relative statistic, to the clause's unit.
  double factor_from(const std::string& unit) const {
    return clause_.blamed([&] {
      converted(clause_.limit, is_relative() ? "1" : unit);
      return *conversion(is_relative() ? "1" : unit, clause_.limit.unit);
    });
  }

  std::string case_text() const {
    std::string text = clause_.pattern.benchmark;
    for (const auto& [key, value] : clause_.pattern.params)
      text += fmt::format(" --set {}={}", key, value);
    if (!clause_.backend.empty()) text += " --backend " + clause_.backend;
    return text + (clause_.stagger ? " --stagger" : "");
  }

  void gather() {
    for (const int index : match_.populations) {
      const Population& population = fleet_.populations[index];
      const Category& kind = population.kind;
      const double factor = is_relative() ? 1 : factor_from(kind.unit);
      const bool counts_errors = is_error_counter(kind.metric);
      for (const Standing& standing : standings_of(population)) {
        const int host = standing.last->at.host;
        if (!catalogue_.is_meant(clause_, kind, host)) continue;
        const Observation* settled = kind.better == Better::none ? standing.last : standing.best;
        // An error that was counted is not undone by a retest without one.
        if (counts_errors)
          settled =
              std::ranges::max_element(standing.first, standing.last + 1, {}, &Observation::value);
        Readings& readings = nodes_[host].cases[{kind.backend, kind.params}];
        readings.kind = &kind;
        readings.entries.push_back(
            {standing.last, standing.first->value * factor, settled->value * factor});
      }
    }
    for (auto& [host, node] : nodes_) {
      for (auto& [key, readings] : node.cases) std::ranges::sort(readings.entries, {}, place_of);
    }
    for (const Incidents* incidents : catalogue_.incidents_of(clause_)) {
      for (const Incident& incident : incidents->all) note_incident(*incidents, incident);
    }
  }

  static std::pair<Spot, Spot> place_of(const Entry& entry) {
    return {entry.last->at, entry.last->peer};
  }

  void note_incident(const Incidents& incidents, const Incident& incident) {
    if (!catalogue_.is_meant(clause_, incidents.kind, incident.at.host)) return;
    // A rank that ended the job's case has a host, though the case has none.
    const auto node = nodes_.find(is_of_the_job() ? -1 : incident.at.host);
    if (node == nodes_.end()) return;
    const auto readings = node->second.cases.find({incidents.kind.backend, incidents.kind.params});
    if (readings == node->second.cases.end()) {
      node->second.lost_a_reading |= is_failure(incidents.status);
      return;
    }
    const std::vector<Entry>& entries = readings->second.entries;
    const std::pair place =
        is_of_the_job() ? std::pair<Spot, Spot>() : std::pair(incident.at, incident.peer);
    const auto entry = std::ranges::lower_bound(entries, place, {}, place_of);
    const bool has_reading = entry != entries.end() && entry->last->at == place.first &&
                             (place.second.host < 0 || entry->last->peer == place.second);
    const bool is_made_good =
        has_reading && (!is_failure(incidents.status) || entry->last->run > incident.run);
    node->second.lost_a_reading |= !is_made_good;
  }

  /// A statistic of seven devices says little of a node of eight.
  static bool is_whole(const Node& node) {
    std::set<Spot> measured;
    for (const auto& [key, readings] : node.cases) {
      // The processor is as many devices as a run has ranks.
      if (readings.kind->scope != Scope::device || readings.kind->backend == "cpu")
        return !node.lost_a_reading;
      for (const Entry& entry : readings.entries) measured.insert(entry.last->at);
    }
    return !node.lost_a_reading && std::ranges::all_of(node.devices, [&](Spot device) {
      return measured.contains(device) || measured.contains({device.host});
    });
  }

  double value_of(const Readings& readings, double Entry::* which) const {
    std::vector<double> values;
    std::map<Spot, std::vector<double>> by_device;
    for (const Entry& entry : readings.entries)
      (clause_.per_device ? by_device[entry.last->at] : values).push_back(entry.*which);
    for (const auto& [device, links] : by_device)
      values.push_back(reduced(*clause_.per_device, links));
    return reduced(statistic_, values) * (is_relative() ? factor_from("") : 1);
  }

  /// Of the cases that the clause leaves open.
  std::pair<double, const Category*> worst_of(const Node& node, double Entry::* which) const {
    std::pair<double, const Category*> worst(no_value, nullptr);
    for (const auto& [key, readings] : node.cases) {
      const double value = value_of(readings, which);
      if (worst.second == nullptr || worse_by(side_, value, worst.first) > 0)
        worst = {value, readings.kind};
    }
    return worst;
  }

  /// Whether more readings could not undo a breach.
  bool is_breach_final() const {
    if (side_ == Better::higher) return statistic_ == Statistic::min;
    return statistic_ != Statistic::min && statistic_ != Statistic::median &&
           statistic_ != Statistic::mean;
  }

  std::string statistic_text() const {
    return fmt::format(
        "{}{}{}", name_of(statistic_), clause_.per_device ? " of each " : "",
        clause_.per_device ? fmt::format("device's {}", name_of(*clause_.per_device)) : "");
  }

  void add_breach(Severity severity, int host, double value, const Category& kind) {
    const Quantity& limit = clause_.limit;
    const double factor = is_relative() ? 1 : factor_from(kind.unit);
    dossier_.symptoms.push_back(
        {.severity = severity,
         .subject = host < 0 ? Subject::fleet : Subject::node,
         .evidence = Evidence::contract,
         .at = {host},
         .benchmark = kind.benchmark,
         .params = kind.params,
         .metric = kind.metric,
         .value = value / factor,
         .expected = limit.number / factor,
         .reason = printable(fmt::format(
             "clause '{}': {} {}, contract {} {}{}", clause_.name, statistic_text(),
             format_quantity(value, limit.unit), side_ == Better::higher ? "at least" : "at most",
             format_quantity(limit.number, limit.unit),
             severity == Severity::warn ? ", but its retest met it" : ""))});
  }

  Ruling judge_node(int host, const Node& node) {
    const double limit = clause_.limit.number;
    ClauseResult& result = dossier_.clauses.emplace_back(
        ClauseResult{clause_.name, host, statistic_text(), side_, limit, clause_.limit.unit});
    const auto [value, kind] = worst_of(node, &Entry::settled);
    if (kind == nullptr) return result.ruling;
    const bool is_met = meets(side_, value, limit);
    if (!is_whole(node) && (is_met || !is_breach_final())) return result.ruling;

    result.value = value;
    const double margin = -worse_by(side_, value, limit) / (limit == 0 ? 1 : std::abs(limit));
    result.margin = is_met ? std::max(0.0, margin) : margin;
    result.ruling = is_met ? Ruling::pass : Ruling::fail;
    if (host >= 0 && !is_relative() && kind->better != Better::none && !is_telemetry(kind->metric))
      dossier_.speed_was_judged[host] = true;
    if (!is_met) {
      add_breach(Severity::fail, host, value, *kind);
    } else if (const auto [first, its_kind] = worst_of(node, &Entry::first);
               !meets(side_, first, limit)) {
      add_breach(Severity::warn, host, first, *its_kind);
    }
    return result.ruling;
  }

  const Fleet& fleet_;
  const Clause& clause_;
  Catalogue& catalogue_;
  Dossier& dossier_;
  Match match_;
  Better side_;
  Statistic statistic_;
  std::map<int, Node> nodes_;  // by host; the job is -1
};

}  // namespace

void judge_by_contract(const Fleet& fleet, const Contract& contract, Dossier& dossier) {
  Catalogue catalogue(fleet);
  std::vector<bool> has_a_clause(fleet.hosts.size());
  bool is_all_of_the_job = true;
  bool any_applies = false;
  for (const Clause& clause : contract.clauses) {
    ClauseJudge judge(fleet, clause, catalogue, dossier);
    catalogue.warn_of_slips(clause, Evidence::contract, dossier);
    is_all_of_the_job = is_all_of_the_job && judge.is_of_the_job();
    const std::vector<int> hosts = judge.judge();
    any_applies = any_applies || !hosts.empty();
    for (const int host : hosts) {
      if (host >= 0) has_a_clause[host] = true;
    }
    if (hosts.empty()) {
      dossier.gaps.push_back({clause.pattern.benchmark,
                              {},
                              false,
                              printable(fmt::format("clause '{}' ({}) is for none of these nodes",
                                                    clause.name, clause.origin))});
    }
  }
  Gap unbound{"", {}, true, "no clause of the contract applies; check its models and hosts"};
  for (int host = 0; host < std::ssize(has_a_clause) && !is_all_of_the_job; ++host) {
    if (!has_a_clause[host] && !catalogue.is_partner(host)) unbound.hosts.push_back(host);
  }
  if (!any_applies || !unbound.hosts.empty()) dossier.gaps.push_back(std::move(unbound));
}

void check_before_running(const Contract& contract) {
  const Fleet empty;
  Dossier unused(empty);
  judge_by_contract(empty, contract, unused);
}

}  // namespace shakedown
