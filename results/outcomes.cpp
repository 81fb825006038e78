#include "results/outcomes.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "results/conditions.hpp"

namespace shakedown {

bool is_graver(Status first, Status second) {
  const auto gravity = [](Status status) {
    return status == Status::wrong ? 3 : is_failure(status) ? 2 : status == Status::ok ? 1 : 0;
  };
  return gravity(first) > gravity(second);
}

std::vector<PlaceOutcome> FleetCase::outcomes() const {
  std::map<std::tuple<Spot, Spot, int, int>, PlaceOutcome> by_place;
  const auto outcome_of = [&](const auto& row, Status status) -> PlaceOutcome& {
    PlaceOutcome& outcome =
        by_place
            .try_emplace({row.at, row.peer, row.run, row.attempt},
                         PlaceOutcome{row.at, row.peer, row.run, row.attempt, status})
            .first->second;
    if (is_graver(status, outcome.status)) outcome.status = status;
    return outcome;
  };
  for (const Population* population : populations) {
    if (is_telemetry(population->kind.metric)) continue;
    for (const Observation& one : population->observations)
      outcome_of(one, Status::ok).values.emplace_back(&population->kind, one.value);
  }
  for (const Incidents* like : incidents) {
    for (const Incident& one : like->all)
      outcome_of(one, like->status).messages.push_back(one.message);
  }
  std::vector<PlaceOutcome> all;
  all.reserve(by_place.size());
  for (auto& [key, outcome] : by_place) all.push_back(std::move(outcome));
  return all;
}

std::vector<FleetCase> cases_of(const Fleet& fleet) {
  std::map<std::array<std::string_view, 3>, Count> index_of;
  std::vector<FleetCase> cases;
  const auto case_of = [&](const Category& kind) -> FleetCase& {
    const auto [entry, is_new] =
        index_of.try_emplace({kind.backend, kind.benchmark, kind.params}, cases.size());
    if (is_new) cases.push_back({&kind});
    return cases[entry->second];
  };
  for (const Population& one : fleet.populations) case_of(one.kind).populations.push_back(&one);
  for (const Incidents& one : fleet.incidents) case_of(one.kind).incidents.push_back(&one);
  return cases;
}

std::vector<Problem> problems_of(const Fleet& fleet) {
  std::set<Problem> problems;
  for (const RunRecord& run : fleet.runs) {
    for (const RankInfo& rank : run.ranks) {
      if (!rank.problem.empty())
        problems.insert({rank.host, rank.device, "no_device", rank.problem});
    }
    for (const InventoryRow& fact : run.inventory) {
      if (fact.component == note::component &&
          (fact.name == note::lost || fact.name == note::untested))
        problems.insert({fact.host, fact.device, fact.name, fact.value});
    }
  }
  return {problems.begin(), problems.end()};
}

}  // namespace shakedown
