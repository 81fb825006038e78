#include "results/rules/baseline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

#include "core/base/text.hpp"
#include "results/conditions.hpp"
#include "results/rules/catalogue.hpp"
#include "results/rules/trials.hpp"
#include "results/text_table.hpp"

namespace shakedown {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

Rule read_rule(TargetFile& file, const TomlValue& table) {
  Rule rule{file.read_target(
      table, {"exact_params", "job_ranks", "floor", "ceiling", "expected", "tolerance"})};
  rule.floor = read_quantity(table, "floor");
  rule.ceiling = read_quantity(table, "ceiling");
  rule.expected = read_quantity(table, "expected");
  if (rule.expected.has_value() == (rule.floor || rule.ceiling))
    table.fail("a rule has either expected, or else a floor, a ceiling or both");
  if (const TomlValue* tolerance = table.find("tolerance")) {
    if (!rule.expected) tolerance->fail("a tolerance goes with expected, not with a limit");
    rule.tolerance = tolerance->parsed(parse_quantity);
    if (rule.tolerance.unit.empty()) tolerance->fail("write the tolerance as \"5%\" or \"2 GB/s\"");
    if (rule.tolerance.number < 0) tolerance->fail("a tolerance cannot be negative");
  }
  if (const TomlValue* ranks = table.find("job_ranks")) {
    rule.job_ranks = parse_count(ranks->text()).value_or(0);
    if (rule.job_ranks == 0) ranks->fail("job_ranks is a whole number from 1");
  }
  return rule;
}

/// A rule's limits, in a metric's unit.
struct Band {
  double floor = -unlimited;
  double ceiling = unlimited;
  double expected = no_value;

  bool holds(double value) const {
    return meets(Better::higher, value, floor) && meets(Better::lower, value, ceiling);
  }
};

Band band_of(const Rule& rule, const std::string& unit, Better better) {
  return rule.blamed([&] {
    Band band;
    if (rule.floor) band.floor = converted(*rule.floor, unit);
    if (rule.ceiling) band.ceiling = converted(*rule.ceiling, unit);
    if (band.floor > band.ceiling) throw UsageError("the floor is above the ceiling");
    if (!rule.expected) return band;
    band.expected = converted(*rule.expected, unit);
    const double slack = rule.tolerance.unit == "%"
                             ? std::abs(band.expected) * rule.tolerance.number / 100
                             : converted(rule.tolerance, unit);
    if (better != Better::lower) band.floor = band.expected - slack;
    if (better != Better::higher) band.ceiling = band.expected + slack;
    return band;
  });
}

/// Greater for the rule that wins.
auto specificity(const Rule& rule) {
  const bool names_one_model = !rule.model.empty() && rule.model.find('*') == std::string::npos;
  return std::tuple(!rule.hosts.empty(), -static_cast<std::int64_t>(rule.hosts_named),
                    names_one_model, !rule.model.empty(), rule.has_all_params,
                    rule.pattern.params.size(), !rule.backend.empty(), !rule.link_kind.empty(),
                    rule.job_ranks != 0);
}

std::optional<Symptom> miss_of(const Rule& rule, const Band& band, const Category& kind,
                               const Standing& standing) {
  const std::span attempts(standing.first, standing.last + 1);
  const auto misses = [&](const Observation& one) { return !band.holds(one.value); };
  const auto first_miss = std::ranges::find_if(attempts, misses);
  if (first_miss == attempts.end()) return std::nullopt;
  const bool always = std::ranges::all_of(attempts, misses);
  // An error that was counted is not undone by a retest without one.
  const bool fails = always || is_error_counter(kind.metric);
  const double value = always ? standing.best->value : first_miss->value;
  const bool is_low = value < band.floor;
  const double limit = is_low ? band.floor : band.ceiling;
  return Symptom{
      .severity = fails ? Severity::fail : Severity::warn,
      .subject = subject_at(standing.last->at, standing.last->peer),
      .evidence = Evidence::baseline,
      .at = standing.last->at,
      .peer = standing.last->peer,
      .benchmark = kind.benchmark,
      .params = kind.params,
      .metric = kind.metric,
      .value = value,
      .expected = rule.expected ? band.expected : limit,
      .reason = printable(fmt::format("{} {} {}, baseline {} {} ({}){}", kind.benchmark,
                                      kind.metric, format_quantity(value, kind.unit),
                                      is_low ? "at least" : "at most", format_quantity(limit, ""),
                                      rule.origin, fails ? "" : ", but not in every attempt"))};
}

class BaselineJudge {
 public:
  BaselineJudge(const Fleet& fleet, const Baseline& baseline, Dossier& dossier)
      : fleet_(fleet),
        rules_(baseline.rules),
        dossier_(dossier),
        catalogue_(fleet),
        standings_(fleet.populations.size()),
        had_a_rule_(fleet.hosts.size()) {}

  void judge() {
    std::vector<std::vector<const Rule*>> rules_of(fleet_.populations.size());
    for (const Rule& rule : rules_) {
      const Match match = catalogue_.find(rule);
      band_of(rule, match.metric.unit, match.metric.better);  // refuses its unit, measured or not
      catalogue_.warn_of_slips(rule, Evidence::baseline, dossier_);
      for (const int index : match.populations) {
        if (rules_of[index].empty()) standings_[index] = standings_of(fleet_.populations[index]);
        rules_of[index].push_back(&rule);
      }
      note_unmeasured(rule, match);
    }
    for (Count index = 0; index < rules_of.size(); ++index)
      apply(std::move(rules_of[index]), fleet_.populations[index].kind, standings_[index]);
    add_gaps();
  }

 private:
  /// The rules of one benchmark whose cases some devices lack.
  struct Unmeasured {
    std::set<int> hosts;
    Count rules = 0;
    const Rule* first = nullptr;
    bool is_of_nodes = false;  ///< and not only of the whole job
  };

  bool applies(const Rule& rule, const std::vector<bool>& hosts, const Category& kind,
               const Observation& one) const {
    if (rule.job_ranks != 0 && rule.job_ranks != fleet_.runs[one.run].ranks.size()) return false;
    if (one.at.host < 0) return std::ranges::count(hosts, false) == 0;
    const bool is_named = hosts[one.at.host] || (one.peer.host >= 0 && hosts[one.peer.host]);
    return is_named && catalogue_.is_meant(rule, kind, one.at.host);
  }

  void apply(std::vector<const Rule*> rules, const Category& kind,
             const std::vector<Standing>& standings) {
    std::ranges::stable_sort(rules, std::greater(),
                             [](const Rule* rule) { return specificity(*rule); });
    std::vector<std::pair<Band, const std::vector<bool>*>> prepared;
    prepared.reserve(rules.size());
    for (const Rule* rule : rules)
      prepared.emplace_back(band_of(*rule, kind.unit, kind.better), &catalogue_.hosts_of(*rule));
    const bool is_speed = kind.better != Better::none && !is_telemetry(kind.metric);
    for (const Standing& standing : standings) {
      const Rule* winner = nullptr;
      for (Count i = 0; i < rules.size(); ++i) {
        if (winner != nullptr && specificity(*rules[i]) != specificity(*winner)) break;
        const auto& [band, hosts] = prepared[i];
        if (!applies(*rules[i], *hosts, kind, *standing.last)) continue;
        winner = rules[i];
        if (std::optional<Symptom> miss = miss_of(*winner, band, kind, standing))
          dossier_.symptoms.push_back(std::move(*miss));
      }
      // A sound processor must not stand in for GPUs that no rule reached.
      if (winner == nullptr || catalogue_.is_beside_gpus(kind, standing.last->at.host)) continue;
      any_applied_ = any_applied_ || !catalogue_.is_partner(standing.last->at.host);
      for (const int host : {standing.last->at.host, standing.last->peer.host}) {
        if (host < 0) continue;
        had_a_rule_[host] = true;
        if (is_speed) dossier_.speed_was_judged[host] = true;
      }
    }
  }

  void note_unmeasured(const Rule& rule, const Match& match) {
    const std::vector<const FleetDevice*>& devices = catalogue_.devices_of(rule);
    if (devices.empty()) return;
    if (reaches_.insert(&devices).second) reached_.insert(devices.begin(), devices.end());
    const std::vector<bool>& hosts = catalogue_.hosts_of(rule);
    std::vector<Spot> measured;  // a node stands for all its devices, and the job for all
    for (const int index : match.populations) {
      const Category& kind = fleet_.populations[index].kind;
      for (const Standing& standing : standings_[index]) {
        const Observation& one = *standing.last;
        if (!applies(rule, hosts, kind, one)) continue;
        if (one.at.host < 0) return;
        measured.push_back(kind.scope == Scope::device ? one.at : Spot{one.at.host});
        if (one.peer.host >= 0) measured.push_back({one.peer.host});
      }
    }
    std::ranges::sort(measured);
    std::vector<int> lacking;
    for (const FleetDevice* device : devices) {
      if (!std::ranges::binary_search(measured, device->at) &&
          !std::ranges::binary_search(measured, Spot{device->at.host})) {
        lacking.push_back(device->at.host);
      }
    }
    if (lacking.empty()) return;
    Unmeasured& gap = unmeasured_[rule.pattern.benchmark];
    if (gap.rules++ == 0) gap.first = &rule;
    gap.is_of_nodes = gap.is_of_nodes || !match.is_of_the_job;
    gap.hosts.insert(lacking.begin(), lacking.end());
  }

  void add_gaps() {
    for (const auto& [benchmark, gap] : unmeasured_) {
      for (const bool blocks : {true, false}) {
        std::vector<int> hosts;
        std::ranges::copy_if(gap.hosts, std::back_inserter(hosts), [&](int host) {
          return (gap.is_of_nodes && !had_a_rule_[host]) == blocks;
        });
        if (hosts.empty()) continue;
        const std::string params = Params(gap.first->pattern.params).encode();
        dossier_.gaps.push_back(
            {benchmark, std::move(hosts), blocks,
             printable(fmt::format("{} lacks the cases of {} of the baseline, such as {}{}; run "
                                   "them at the baseline's sizes",
                                   benchmark, counted(gap.rules, "rule"), gap.first->origin,
                                   params.empty() ? "" : " (" + params + ")"))});
      }
    }
    std::map<std::string, std::vector<int>> without_rules;  // by model
    for (const FleetDevice& device : catalogue_.devices()) {
      if (reached_.contains(&device) || catalogue_.is_partner(device.at.host)) continue;
      std::vector<int>& hosts = without_rules[device.model.empty() ? "a device" : device.model];
      if (hosts.empty() || hosts.back() != device.at.host) hosts.push_back(device.at.host);
    }
    for (auto& [model, hosts] : without_rules) {
      dossier_.gaps.push_back(
          {"", std::move(hosts), false, "the baseline has no rule for " + printable(model)});
    }
    if (!any_applied_) {
      dossier_.gaps.push_back({"",
                               {},
                               true,
                               "no rule of the baseline applies to these results; learn one from "
                               "good runs of the same cases on the same model of device"});
    }
  }

  const Fleet& fleet_;
  const std::vector<Rule>& rules_;
  Dossier& dossier_;
  Catalogue catalogue_;
  std::vector<std::vector<Standing>> standings_;  // of the populations that have a rule
  std::vector<bool> had_a_rule_;                  // for each host
  bool any_applied_ = false;
  std::set<const void*> reaches_;  // the lists of devices that `reached_` already has
  std::set<const FleetDevice*> reached_;
  std::map<std::string, Unmeasured> unmeasured_;  // by benchmark
};

}  // namespace

Baseline read_baseline(const std::string& path) {
  TargetFile file(path, "a baseline", "rule", largest_baseline);
  Baseline baseline;
  for (const TomlValue& table : file.tables()) baseline.rules.push_back(read_rule(file, table));
  return baseline;
}

void judge_by_baseline(const Fleet& fleet, const Baseline& baseline, Dossier& dossier) {
  BaselineJudge(fleet, baseline, dossier).judge();
}

void check_before_running(const Baseline& baseline) {
  const Fleet empty;
  Dossier unused(empty);
  judge_by_baseline(empty, baseline, unused);
}

}  // namespace shakedown
