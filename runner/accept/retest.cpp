#include "runner/accept/retest.hpp"

#include <algorithm>

namespace shakedown {
namespace {

struct Origin {
  Stage stage;
  const Task* task;
};

/// By a case's benchmark and its parameters as the results have them, for each host.
using Origins = std::map<std::pair<std::string, std::string>, std::map<std::string, Origin>>;

Origins origins_of(const Ledger& ledger) {
  Origins origins;
  for (const Entry& entry : ledger.entries()) {
    if (!entry.run || entry.order.attempt > 0 || entry.order.stage == Stage::load ||
        entry.order.stage == Stage::handshake)
      continue;
    for (const PlanRow& row : entry.run->plan) {
      if (entry.states.at(row.step) != Entry::State::ran) continue;
      auto& of_case = origins[{row.benchmark, row.params}];
      for (int rank = row.first_rank; rank <= row.last_rank; ++rank)
        of_case.try_emplace(entry.run->ranks.at(rank).host,
                            Origin{entry.order.stage, &entry.order.tasks.at(row.step)});
    }
  }
  return origins;
}

class Planner {
 public:
  Planner(const Verdict& verdict, const Fleet& fleet, const std::vector<Candidate>& nodes,
          const Ledger& ledger)
      : verdict_(verdict), fleet_(fleet), nodes_(nodes), origins_(origins_of(ledger)) {
    for (Count i = 0; i < nodes.size(); ++i) {
      if (nodes[i].takes_part) node_of_[nodes[i].host()] = i;
    }
    for (const Finding& finding : verdict.findings) {
      for (const Symptom& one : finding.symptoms) {
        if (!is_of_speed(one) || one.subject == Subject::fleet) continue;
        under_a_cloud_.insert(one.at.host);
        under_a_cloud_.insert(one.peer.host);
      }
    }
  }

  void add(const Symptom& symptom) {
    const auto of_case = origins_.find({symptom.benchmark, symptom.params});
    if (of_case == origins_.end()) return;
    for (const auto& [host, origin] : of_case->second) {
      if (symptom.at.host < 0) suspect(host, of_case->second);
    }
    for (const Spot at : {symptom.at, symptom.peer})
      suspect(fleet_.name_of_host(at.host), of_case->second);
  }

  std::vector<Retest> retests() const {
    std::map<std::pair<Stage, std::optional<Count>>, std::pair<std::set<Count>, std::vector<Task>>>
        all;
    for (const auto& [runners, suspects] : suspects_) {
      const Stage stage = runners->at(nodes_[*suspects.begin()].host()).stage;
      const std::set<Count> nodes = with_good_peers(suspects, *runners, stage);
      for (const Count node : nodes) {
        auto& [together, tasks] =
            all[{stage, spans_nodes(stage) ? std::nullopt : std::optional(node)}];
        together.insert(node);
        if (!spans_nodes(stage) || node == *nodes.begin())
          tasks.push_back(*runners->at(nodes_[node].host()).task);
      }
    }
    std::vector<Retest> retests;
    for (const auto& [key, work] : all) {
      Retest& retest = retests.emplace_back(
          Retest{key.first, {work.first.begin(), work.first.end()}, work.second});
      std::ranges::sort(retest.tasks, {}, [](const Task& task) {
        return std::tie(task.request.benchmark, task.request.params);
      });
    }
    return retests;
  }

 private:
  using Runners = Origins::mapped_type;

  void suspect(const std::string& host, const Runners& runners) {
    if (node_of_.contains(host) && runners.contains(host))
      suspects_[&runners].insert(node_of_.at(host));
  }

  std::set<Count> with_good_peers(std::set<Count> chosen, const Runners& runners,
                                  Stage stage) const {
    const Count wanted =
        chosen.size() + (spans_nodes(stage) ? std::max<Count>(3, chosen.size()) : 2);
    for (const bool only_good : {true, false}) {
      for (const auto& [host, origin] : runners) {
        const int index = fleet_.host_named(host);
        const bool is_good =
            !under_a_cloud_.contains(index) && verdict_.hosts[index] != Ruling::fail;
        if (chosen.size() < wanted && node_of_.contains(host) && (is_good || !only_good))
          chosen.insert(node_of_.at(host));
      }
    }
    return chosen;
  }

  const Verdict& verdict_;
  const Fleet& fleet_;
  const std::vector<Candidate>& nodes_;
  Origins origins_;
  std::map<std::string, Count> node_of_;
  std::set<int> under_a_cloud_;
  std::map<const Runners*, std::set<Count>> suspects_;
};

}  // namespace

std::vector<Retest> plan_retests(const Verdict& verdict, const Fleet& fleet,
                                 const std::vector<Candidate>& nodes, const Ledger& ledger,
                                 int attempt) {
  std::set<std::pair<int, std::string_view>> in_doubt;
  for (const Gap& gap : verdict.untested) {
    for (const int host : gap.hosts) {
      if (gap.blocks_pass) in_doubt.emplace(host, gap.benchmark);
    }
  }
  Planner planner(verdict, fleet, nodes, ledger);
  for (const Finding& finding : verdict.findings) {
    for (const Symptom& one : finding.symptoms) {
      const bool fails = one.severity == Severity::fail && finding.lead.severity == Severity::fail;
      if (is_of_speed(one) && (fails || in_doubt.contains({one.at.host, one.benchmark})))
        planner.add(one);
    }
  }
  std::vector<Retest> retests = planner.retests();
  // A burn is long enough to speak for itself the second time, and one of many parts the first.
  std::erase_if(retests, [&](const Retest& one) {
    return one.stage == Stage::burn && (attempt > 1 || one.tasks.size() > 1);
  });
  return retests;
}

}  // namespace shakedown
