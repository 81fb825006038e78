#include "results/verdict/judge.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "results/verdict/checks.hpp"

namespace shakedown {
namespace {

/// Ranks that shared a GPU slowed one another, which says nothing of the GPU.
void excuse_shared_gpus(const Fleet& fleet, Dossier& dossier) {
  std::map<Spot, bool> was_shared;  // in its latest run
  for (const RunRecord& run : fleet.runs) {
    std::set<Spot> taken;
    for (const RankInfo& rank : run.ranks) {
      const Spot at{fleet.host_named(rank.host), rank.device};
      if (rank.backend != "cpu" && at.host >= 0 && at.device >= 0)
        was_shared[at] = !taken.insert(at).second;
    }
  }
  std::set<Spot> shared;
  for (const auto& [at, was] : was_shared) {
    if (!was) continue;
    shared.insert({at, {at.host}});
    dossier.gaps.push_back(
        {"",
         {at.host},
         true,
         "several ranks shared a GPU, so its speed is not known; start one rank for each"});
  }
  for (Symptom& one : dossier.symptoms) {
    if (is_of_speed(one) && shared.contains(one.at)) one.severity = Severity::warn;
  }
}

/// If every device is behind the others in something, the cause is more likely a busy machine.
void excuse_mutual_blame(const Fleet& fleet, Dossier& dossier) {
  const auto is_by_peers = [](const Symptom& one) {
    return one.evidence == Evidence::peers && one.severity == Severity::fail && one.peer.host < 0;
  };
  std::set<Spot> blamed;
  for (const Symptom& one : dossier.symptoms) {
    if (is_by_peers(one)) blamed.insert(one.at);
  }
  const auto is_blamed = [&](const FleetDevice& one) {
    return blamed.contains(one.at) || blamed.contains({one.at.host});
  };
  if (blamed.size() < 2 || fleet.devices.empty() || !std::ranges::all_of(fleet.devices, is_blamed))
    return;
  for (Symptom& one : dossier.symptoms) {
    if (!is_by_peers(one)) continue;
    one.severity = Severity::warn;
    dossier.gaps.push_back({one.benchmark,
                            {one.at.host},
                            true,
                            one.benchmark + " cannot be judged by peers, as each is slow in some "
                                            "case; run it again on idle nodes"});
  }
}

Dossier gather_evidence(const Fleet& fleet, const Criteria& criteria) {
  Dossier dossier(fleet);
  const FactTable facts(fleet);
  if (criteria.baseline) judge_by_baseline(fleet, *criteria.baseline, dossier);
  if (criteria.contract) judge_by_contract(fleet, *criteria.contract, dossier);
  check_correctness(fleet, dossier);
  check_peers(fleet, criteria, dossier);
  check_limits(fleet, facts, criteria.guide, dossier);
  check_telemetry(fleet, facts, dossier);
  check_inventory(fleet, facts, dossier);
  check_coverage(fleet, criteria, dossier);
  excuse_shared_gpus(fleet, dossier);
  excuse_mutual_blame(fleet, dossier);
  return dossier;
}

/// Those that say the same become one. Failed nodes and partners need no more evidence.
std::vector<Gap> joined(std::vector<Gap> gaps, const std::vector<bool>& is_settled) {
  std::vector<Gap> all;
  std::map<std::pair<bool, std::string>, Count> index_of;
  for (Gap& gap : gaps) {
    const auto is_open = [&](int host) { return !is_settled[host]; };
    if (!gap.hosts.empty() && std::ranges::none_of(gap.hosts, is_open)) gap.blocks_pass = false;
    const auto [entry, is_new] = index_of.try_emplace({gap.blocks_pass, gap.reason}, all.size());
    if (is_new) {
      all.push_back(std::move(gap));
      continue;
    }
    std::vector<int>& hosts = all[entry->second].hosts;
    if (gap.hosts.empty()) hosts.clear();
    if (!hosts.empty()) hosts.insert(hosts.end(), gap.hosts.begin(), gap.hosts.end());
  }
  for (Gap& gap : all) {
    std::ranges::sort(gap.hosts);
    gap.hosts.erase(std::unique(gap.hosts.begin(), gap.hosts.end()), gap.hosts.end());
  }
  std::ranges::stable_partition(all, &Gap::blocks_pass);
  return all;
}

void excuse_partners(std::vector<Finding>& findings, const std::vector<bool>& is_partner) {
  for (Finding& finding : findings) {
    Symptom& lead = finding.lead;
    const auto is_judged = [&](Spot at) { return at.host >= 0 && !is_partner[at.host]; };
    if (lead.subject == Subject::fleet || lead.severity == Severity::warn || is_judged(lead.at) ||
        is_judged(lead.peer))
      continue;
    lead.severity = Severity::warn;
    lead.reason += "; it was only a partner here, so test it too";
  }
  std::ranges::stable_sort(findings, {}, [](const Finding& one) { return one.lead.severity; });
}

}  // namespace

void check_before_running(const Criteria& criteria) {
  if (criteria.baseline) check_before_running(*criteria.baseline);
  if (criteria.contract) check_before_running(*criteria.contract);
}

Verdict judge(const Fleet& fleet, const Criteria& criteria) {
  Dossier dossier = gather_evidence(fleet, criteria);
  Verdict verdict{Ruling::pass,
                  std::vector(fleet.hosts.size(), Ruling::pass),
                  group_symptoms(fleet, std::move(dossier.symptoms)),
                  {},
                  std::move(dossier.clauses)};
  std::vector<bool> is_settled(fleet.hosts.size());
  for (const auto& [host, reason] : noted(fleet, note::partner)) {
    if (host < 0) continue;
    is_settled[host] = true;
    verdict.hosts[host] = Ruling::inconclusive;
  }
  excuse_partners(verdict.findings, is_settled);

  bool doubts_all = false;
  const auto doubt = [&](int host) {
    if (verdict.hosts[host] == Ruling::pass) verdict.hosts[host] = Ruling::inconclusive;
  };
  for (const auto& [lead, symptoms] : verdict.findings) {
    if (lead.severity != Severity::fail) continue;
    verdict.ruling = Ruling::fail;
    if (lead.subject == Subject::fleet) {
      doubts_all = true;
    } else if (lead.subject == Subject::link) {
      doubt(lead.at.host);
      doubt(lead.peer.host);
    } else {
      verdict.hosts[lead.at.host] = Ruling::fail;
      is_settled[lead.at.host] = true;
    }
  }
  verdict.untested = joined(std::move(dossier.gaps), is_settled);
  for (const Gap& gap : verdict.untested) {
    if (!gap.blocks_pass) continue;
    if (verdict.ruling == Ruling::pass) verdict.ruling = Ruling::inconclusive;
    doubts_all = doubts_all || gap.hosts.empty();
    std::ranges::for_each(gap.hosts, doubt);
  }
  for (int host = 0; doubts_all && host < std::ssize(verdict.hosts); ++host) doubt(host);
  if (verdict.ruling == Ruling::pass && !fleet.hosts.empty() &&
      std::ranges::count(verdict.hosts, Ruling::pass) == 0) {
    verdict.ruling = Ruling::inconclusive;
    verdict.untested.insert(verdict.untested.begin(),
                            {"", {}, true, "every node was only a partner"});
  }
  return verdict;
}

}  // namespace shakedown
