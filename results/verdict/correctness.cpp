#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "results/conditions.hpp"
#include "results/text_table.hpp"
#include "results/verdict/checks.hpp"
#include "results/verdict/wording.hpp"

namespace shakedown {
namespace {

std::string what_happened(const Incidents& incidents, const std::string& message) {
  const Status status = incidents.status;
  const char* const verb = status == Status::wrong     ? "gave a wrong result"
                           : status == Status::crashed ? "crashed"
                           : status == Status::timeout ? "timed out"
                                                       : "failed";
  return fmt::format("{} {}{}{}", incidents.kind.benchmark, verb, message.empty() ? "" : ": ",
                     message);
}

using CaseOnModel = std::array<std::string_view, 4>;

CaseOnModel case_on_model(const Category& kind) {
  return {kind.backend, kind.benchmark, kind.params, kind.model};
}

/// Whether it befell the devices of a model alike. On one node, only the very same wrong answer
/// speaks for the software and against the node.
bool is_everywhere(const Incidents& incidents, const Fleet& fleet, Count of_the_model) {
  std::set<Spot> places;
  bool is_one_message = true;
  for (const Incident& one : incidents.all) {
    places.insert(one.at);
    is_one_message =
        is_one_message && fleet.texts[one.message] == fleet.texts[incidents.all.front().message];
  }
  if (places.size() < 2 || incidents.kind.scope == Scope::job) return false;
  if (incidents.kind.scope == Scope::device && 2 * places.size() <= of_the_model) return false;
  if (incidents.kind.scope == Scope::link && places.size() == 2) return false;
  std::set<int> hosts;
  for (const Spot at : places) hosts.insert(at.host);
  if (incidents.kind.scope == Scope::node && 2 * hosts.size() <= fleet.hosts.size()) return false;
  constexpr Count too_many_for_chance = 4;
  return hosts.size() >= too_many_for_chance ||
         (is_one_message && (hosts.size() > 1 || incidents.status == Status::wrong));
}

void report_incidents(const Fleet& fleet, Dossier& dossier) {
  std::set<CaseOnModel> passed_somewhere;
  for (const Population& one : fleet.populations) {
    if (!is_telemetry(one.kind.metric)) passed_somewhere.insert(case_on_model(one.kind));
  }
  std::map<std::string_view, Count> of_model;
  for (const FleetDevice& device : fleet.devices) ++of_model[device.model];

  for (const Incidents& incidents : fleet.incidents) {
    if (!is_failure(incidents.status)) continue;
    const Category& kind = incidents.kind;
    Symptom symptom = symptom_of(kind, Evidence::correctness);
    if (!passed_somewhere.contains(case_on_model(kind)) &&
        is_everywhere(incidents, fleet, of_model[kind.model])) {
      symptom.subject = Subject::fleet;
      symptom.reason =
          fmt::format("on every {} that ran it, so suspect the software: {}",
                      kind.model.empty() ? "device" : kind.model,
                      what_happened(incidents, fleet.texts[incidents.all.front().message]));
      dossier.symptoms.push_back(std::move(symptom));
      continue;
    }
    for (const Incident& one : incidents.all) {
      symptom.at = one.at;
      symptom.peer = one.peer;
      symptom.subject = one.at.host < 0      ? Subject::fleet
                        : one.peer.host >= 0 ? Subject::link
                                             : subject_at(one.at);
      symptom.reason = what_happened(incidents, fleet.texts[one.message]);
      dossier.symptoms.push_back(symptom);
    }
  }
}

}  // namespace

void check_correctness(const Fleet& fleet, Dossier& dossier) {
  const auto fail = [&](Spot at, const std::string& reason) {
    dossier.symptoms.push_back({.subject = at.host < 0 ? Subject::fleet : subject_at(at),
                                .evidence = Evidence::correctness,
                                .at = at,
                                .reason = reason});
  };
  for (const auto& [host, reason] : noted(fleet, note::lost)) fail({host}, reason);
  for (const RunRecord& run : fleet.runs) {
    for (const RankInfo& rank : run.ranks) {
      if (!rank.problem.empty()) fail({fleet.host_named(rank.host), rank.device}, rank.problem);
    }
  }
  report_incidents(fleet, dossier);
}

}  // namespace shakedown
