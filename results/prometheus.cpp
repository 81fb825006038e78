#include "results/prometheus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <ostream>
#include <set>

#include "core/base/enum_names.hpp"
#include "core/base/text.hpp"
#include "results/outcomes.hpp"

namespace shakedown {
namespace {

using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;
using StatusCounts = std::array<Count, names_of(Status{}).size()>;

std::string labels_text(Labels labels) {
  std::string text;
  for (const auto& [name, value] : labels) {
    text += fmt::format("{}{}=\"", text.empty() ? "" : ",", name);
    for (const char letter : valid_utf8(value)) {
      if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
      text += letter == '\n' ? 'n' : letter;
    }
    text += '"';
  }
  return text;
}

std::string device_text(int device) { return device < 0 ? "" : std::to_string(device); }

std::string case_labels(const Category& kind) {
  return labels_text(
      {{"backend", kind.backend}, {"benchmark", kind.benchmark}, {"params", kind.params}});
}

std::string place_labels(Spot at, Spot peer, const Fleet& fleet) {
  return labels_text({{"host", fleet.name_of_host(at.host)},
                      {"device", device_text(at.device)},
                      {"peer_host", fleet.name_of_host(peer.host)},
                      {"peer_device", device_text(peer.device)}});
}

class Gauge {
 public:
  Gauge(std::ostream& out, std::string_view name, std::string_view help) : out_(out), name_(name) {
    out << fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name, help);
  }

  void set(const std::string& labels, double value) const {
    out_ << fmt::format("{}{} {}\n", name_, labels.empty() ? "" : '{' + labels + '}', value);
  }

 private:
  std::ostream& out_;
  std::string_view name_;
};

void write_values(const Fleet& fleet, std::ostream& out) {
  const Gauge gauge(out, "shakedown_value",
                    "The latest verified value of a metric, in the unit that its label names.");
  for (const Population& population : fleet.populations) {
    const Category& kind = population.kind;
    // With the case's, these are all that tells one population from another.
    const std::string labels = case_labels(kind) + ',' +
                               labels_text({{"metric", kind.metric},
                                            {"unit", kind.unit},
                                            {"better", name_of(kind.better)},
                                            {"scope", name_of(kind.scope)},
                                            {"device_name", kind.model},
                                            {"link", kind.link_kind}});
    for (const Standing& standing : standings_of(population)) {
      const Observation& latest = *standing.last;
      gauge.set(labels + ',' + place_labels(latest.at, latest.peer, fleet), latest.value);
    }
  }
}

/// As in a verdict, a later success does not undo a failure.
StatusCounts write_cases(const Fleet& fleet, std::ostream& out) {
  const Gauge gauge(out, "shakedown_case_failed",
                    "1 if a case ever failed at a place, 0 if it was verified; absent if skipped.");
  StatusCounts counts{};
  for (const FleetCase& one : cases_of(fleet)) {
    std::map<std::pair<Spot, Spot>, Status> gravest;
    for (const PlaceOutcome& outcome : one.outcomes()) {
      Status& status =
          gravest.try_emplace({outcome.at, outcome.peer}, outcome.status).first->second;
      if (is_graver(outcome.status, status)) status = outcome.status;
    }
    const std::string labels = case_labels(*one.kind) + ',';
    for (const auto& [ends, status] : gravest) {
      ++counts.at(static_cast<Count>(status));
      if (status != Status::skipped)
        gauge.set(labels + place_labels(ends.first, ends.second, fleet),
                  is_failure(status) ? 1 : 0);
    }
  }
  return counts;
}

/// Whether there is any.
bool write_problems(const Fleet& fleet, std::ostream& out) {
  const Gauge gauge(out, "shakedown_problem",
                    "1 for a device that could not be used, or a node that was lost or untested.");
  std::set<std::string> series;
  for (const Problem& problem : problems_of(fleet)) {
    series.insert(labels_text(
        {{"host", problem.host}, {"device", device_text(problem.device)}, {"kind", problem.kind}}));
  }
  for (const std::string& labels : series) gauge.set(labels, 1);
  return !series.empty();
}

}  // namespace

void write_prometheus(const Fleet& fleet, std::ostream& out) {
  write_values(fleet, out);
  const StatusCounts counts = write_cases(fleet, out);
  const Gauge results(out, "shakedown_results", "Pairs of a case and a place, by status.");
  bool has_failure = false;
  for (Count index = 0; index < counts.size(); ++index) {
    const auto status = static_cast<Status>(index);
    results.set(labels_text({{"status", name_of(status)}}), static_cast<double>(counts[index]));
    has_failure = has_failure || (is_failure(status) && counts[index] > 0);
  }
  const bool has_problem = write_problems(fleet, out);

  std::set<std::pair<std::string_view, int>> not_run;
  for (const PlanRow& row : fleet.unfinished) not_run.emplace(row.run, row.step);
  Gauge(out, "shakedown_cases_not_run", "Cases that were due and have no result.")
      .set("", static_cast<double>(not_run.size()));
  const bool has_verified = counts[static_cast<Count>(Status::ok)] > 0;
  Gauge(out, "shakedown_ok",
        "1 if something was verified, and nothing failed or is missing. Speed is not judged.")
      .set("", has_verified && !has_failure && !has_problem && not_run.empty() ? 1 : 0);
  std::tm started{};
  if (!fleet.runs.empty() &&
      strptime(fleet.runs.back().info.time.c_str(), "%Y-%m-%dT%H:%M:%S", &started) != nullptr) {
    Gauge(out, "shakedown_last_run_timestamp_seconds", "When the latest run started.")
        .set("", static_cast<double>(timegm(&started)));
  }
}

}  // namespace shakedown
