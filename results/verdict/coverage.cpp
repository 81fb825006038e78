// What was not tested, and whether a node can pass without it.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "results/conditions.hpp"
#include "results/text_table.hpp"
#include "results/verdict/checks.hpp"
#include "results/verdict/wording.hpp"

namespace shakedown {
namespace {

using CaseName = std::pair<std::string_view, std::string_view>;

void add_gap(Dossier& dossier, std::string_view benchmark, const std::set<int>& hosts, bool blocks,
             std::string reason) {
  dossier.gaps.push_back(
      {std::string(benchmark), {hosts.begin(), hosts.end()}, blocks, std::move(reason)});
}

/// A case that one run left undone is no gap where another run has done it.
void list_unfinished(const Fleet& fleet, Dossier& dossier) {
  if (fleet.unfinished.empty()) return;
  std::map<std::string_view, std::vector<int>> hosts_of_run;
  for (const RunRecord& run : fleet.runs) {
    for (const RankInfo& rank : run.ranks)
      hosts_of_run[run.info.id].push_back(fleet.host_named(rank.host));
  }
  const auto for_hosts = [&](const PlanRow& row, const auto& visit) {
    const std::vector<int>& hosts = hosts_of_run[row.run];
    for (int rank = std::max(row.first_rank, 0); rank <= row.last_rank && rank < std::ssize(hosts);
         ++rank)
      visit(hosts[rank]);
  };
  std::map<CaseName, std::set<int>> undone;
  std::set<std::tuple<std::string_view, int, int>> left_by;
  for (const PlanRow& row : fleet.unfinished) {
    std::set<int>& hosts = undone[{row.benchmark, row.params}];
    for_hosts(row, [&](int host) {
      hosts.insert(host);
      left_by.emplace(row.run, row.step, host);
    });
    if (hosts.empty()) hosts.insert(-1);
  }
  for (const RunRecord& run : fleet.runs) {
    for (const PlanRow& row : run.plan) {
      const auto found = undone.find({row.benchmark, row.params});
      if (found == undone.end()) continue;
      for_hosts(row, [&](int host) {
        if (!left_by.contains({row.run, row.step, host})) found->second.erase(host);
      });
    }
  }
  std::map<std::string_view, std::pair<Count, std::set<int>>> by_benchmark;
  for (const auto& [name, hosts] : undone) {
    if (hosts.empty()) continue;
    ++by_benchmark[name.first].first;
    by_benchmark[name.first].second.insert(hosts.begin(), hosts.end());
  }
  for (auto& [benchmark, left] : by_benchmark) {
    if (left.second.contains(-1)) left.second.clear();
    add_gap(dossier, benchmark, left.second, true,
            fmt::format("{} of {} did not run, as the run was cut short; repeat it with --resume",
                        counted(left.first, "case"), benchmark));
  }
}

void list_skips(const Fleet& fleet, Dossier& dossier) {
  std::map<CaseName, std::set<int>> by_reason;
  for (const Incidents& incidents : fleet.incidents) {
    if (incidents.status != Status::skipped) continue;
    for (const Incident& one : incidents.all) {
      std::set<int>& hosts = by_reason[{incidents.kind.benchmark, fleet.texts[one.message]}];
      if (one.at.host >= 0) hosts.insert(one.at.host);
    }
  }
  for (const auto& [key, hosts] : by_reason) {
    add_gap(
        dossier, key.first, hosts, false,
        fmt::format("{} was skipped{}{}", key.first, key.second.empty() ? "" : ": ", key.second));
  }
}

/// Finds the places that lack what most of their like have.
class Absences {
 public:
  Absences(const Fleet& fleet, Dossier& dossier) : fleet_(fleet), dossier_(dossier) {
    for (const Incidents& incidents : fleet.incidents) {
      for (const Incident& one : incidents.all) {
        const bool failed = is_failure(incidents.status);
        (failed ? failed_ : skipped_)[{incidents.kind.benchmark, incidents.kind.params}].insert(
            {one.at, {one.at.host}});
        if (failed) like_[key_of(incidents.kind, one.at)].try_emplace(one.at, one.run);
      }
    }
    for (const Population& population : fleet.populations) {
      std::map<Spot, int>* like = nullptr;
      for (const Observation& one : population.observations) {
        if (one.at.host < 0) continue;
        if (like == nullptr) like = &like_[key_of(population.kind, one.at)];
        (*like)[place_of(population.kind, one.at)] = one.run;
      }
    }
    // A node that ran no link test at all still has its devices.
    for (auto& [key, places] : like_) {
      if (std::get<Extent>(key) != Extent::fabric) continue;
      for (const FleetDevice& device : fleet.devices) {
        if (device.backend == std::get<0>(key) && device.model == std::get<1>(key))
          places.try_emplace({device.at.host}, -1);
      }
    }
  }

  void check(const Population& population) {
    const Category& kind = population.kind;
    const Observation& sample = population.observations.front();
    if (kind.scope == Scope::link && population.is_main) {
      std::set<Spot>& ends =
          ends_of_links_[{kind.backend, kind.model, Extent::device}][{kind.benchmark, kind.params}];
      for (const Observation& one : population.observations) ends.insert({one.at, one.peer});
    }
    if (sample.at.host < 0 || (kind.scope == Scope::link && !is_fabric(kind))) return;
    std::vector<Spot> have;
    std::set<int> runs;
    for (const Observation& one : population.observations) {
      have.push_back(place_of(kind, one.at));
      if (is_fabric(kind)) have.push_back({one.peer.host});
      runs.insert(one.run);
    }
    std::ranges::sort(have);
    have.erase(std::unique(have.begin(), have.end()), have.end());
    const std::map<Spot, int>& like = like_[key_of(kind, sample.at)];
    const CaseName name{kind.benchmark, kind.params};
    const bool most_have = 2 * have.size() > like.size();
    const bool half_have = 2 * have.size() >= like.size() && have.size() > 1;
    for (const auto& [at, run] : like) {
      if (std::ranges::binary_search(have, at) || failed_[name].contains(at)) continue;
      // A run with a plan says itself what is missing from it.
      if (most_have && runs.contains(run) && fleet_.runs[run].plan.empty() &&
          !skipped_[name].contains(at)) {
        Symptom& symptom = dossier_.symptoms.emplace_back(symptom_of(kind, Evidence::correctness));
        symptom.subject = subject_at(at);
        symptom.at = at;
        symptom.reason = fmt::format("its {} {} is missing, and {} peers have one", kind.benchmark,
                                     kind.metric, have.size());
      } else if (population.is_main &&
                 (most_have || half_have || (!is_fabric(kind) && skipped_[name].contains(at)))) {
        behind_[kind.benchmark].insert(at.host);
      }
    }
  }

  void add_gaps() {
    // One rail of a node, or its GPUs among themselves.
    for (const auto& [key, cases] : ends_of_links_) {
      for (const auto& [name, ends] : cases) {
        if (2 * ends.size() <= like_[key].size()) continue;
        for (const auto& [at, run] : like_[key]) {
          if (!ends.contains(at) && !failed_[name].contains(at))
            behind_[name.first].insert(at.host);
        }
      }
    }
    for (const auto& [benchmark, hosts] : behind_)
      add_gap(dossier_, benchmark, hosts, true,
              fmt::format("cases of {} that its peers have are missing", benchmark));
  }

 private:
  enum class Extent { device, node, fabric };
  using Key = std::tuple<std::string_view, std::string_view, Extent>;

  static bool is_fabric(const Category& kind) {
    return kind.scope == Scope::link && kind.link_kind == "inter-node";
  }
  static Spot place_of(const Category& kind, Spot at) {
    return is_fabric(kind) ? Spot{at.host} : at;
  }
  static Key key_of(const Category& kind, Spot at) {
    return {kind.backend, kind.model,
            is_fabric(kind) ? Extent::fabric
            : at.device < 0 ? Extent::node
                            : Extent::device};
  }

  const Fleet& fleet_;
  Dossier& dossier_;
  std::map<Key, std::map<Spot, int>> like_;  // each with a run that it was in
  std::map<Key, std::map<CaseName, std::set<Spot>>> ends_of_links_;
  std::map<CaseName, std::set<Spot>> failed_;
  std::map<CaseName, std::set<Spot>> skipped_;
  std::map<std::string_view, std::set<int>> behind_;
};

void list_unjudged(const Fleet& fleet, const Criteria& criteria, const std::vector<bool>& speeds,
                   Dossier& dossier) {
  std::vector<bool> has_speed(fleet.hosts.size());
  bool job_has_speed = false;
  std::set<std::string_view> of_jobs;
  for (Count i = 0; i < speeds.size(); ++i) {
    if (!speeds[i]) continue;
    for (const Observation& one : fleet.populations[i].observations) {
      if (one.at.host >= 0) has_speed[one.at.host] = true;
      if (one.at.host < 0) of_jobs.insert(fleet.populations[i].kind.benchmark);
      job_has_speed = job_has_speed || one.at.host < 0;
    }
  }
  // Rules that cannot be applied leave gaps of their own.
  const bool rules_judge_the_job = job_has_speed && (criteria.baseline || criteria.contract);
  std::set<int> alone;
  std::set<int> unmeasured;
  for (int host = 0; host < std::ssize(has_speed); ++host) {
    if (dossier.speed_was_judged[host]) continue;
    if (has_speed[host] || job_has_speed) {
      if (has_speed[host] || !rules_judge_the_job) alone.insert(host);
    } else {
      unmeasured.insert(host);
    }
  }
  if (!alone.empty() || (fleet.hosts.empty() && job_has_speed && !rules_judge_the_job)) {
    add_gap(dossier, "", alone, true,
            "speed was not judged, as there are no like peers and no known limits; merge in runs "
            "of like nodes, or give --baseline or --contract");
  }
  if (!unmeasured.empty() || (fleet.hosts.empty() && !job_has_speed))
    add_gap(dossier, "", unmeasured, true, "no speed was measured");
  if (!of_jobs.empty() && !rules_judge_the_job) {
    add_gap(dossier, "", {}, false,
            fmt::format("the speed of the whole job has no peers, so only --baseline or --contract "
                        "judges it: {}",
                        join({of_jobs.begin(), of_jobs.end()}, ", ")));
  }
}

void list_absent_benchmarks(const Fleet& fleet, const Guide& guide, Dossier& dossier) {
  std::set<std::string_view> present;
  bool has_counters = false;
  for (const Population& one : fleet.populations) {
    present.insert(one.kind.benchmark);
    has_counters = has_counters || is_error_counter(one.kind.metric);
  }
  for (const Incidents& one : fleet.incidents) present.insert(one.kind.benchmark);
  for (const PlanRow& row : fleet.unfinished) present.insert(row.benchmark);
  for (const auto& [benchmark, what] : guide.expected) {
    if (!present.contains(benchmark))
      add_gap(dossier, benchmark, {}, false, fmt::format("{}: {} was not run", what, benchmark));
  }
  if (!has_counters) add_gap(dossier, "", {}, false, "hardware errors: no counter was read");
  add_gap(dossier, "", {}, false, "file systems and disks: shakedown has no test of them");
}

}  // namespace

void check_coverage(const Fleet& fleet, const Criteria& criteria, Dossier& dossier) {
  for (const auto& [host, reason] : noted(fleet, note::untested))
    add_gap(dossier, "", host < 0 ? std::set<int>() : std::set{host}, true, reason);
  list_unfinished(fleet, dossier);
  const std::vector<bool> speeds = speeds_of(fleet);
  Absences absences(fleet, dossier);
  for (Count i = 0; i < speeds.size(); ++i) {
    if (speeds[i]) absences.check(fleet.populations[i]);
  }
  absences.add_gaps();
  list_unjudged(fleet, criteria, speeds, dossier);
  list_skips(fleet, dossier);
  list_absent_benchmarks(fleet, criteria.guide, dossier);
}

}  // namespace shakedown
