#include "results/pooled.hpp"

#include "core/benchmark/statistics.hpp"
#include "results/conditions.hpp"

namespace shakedown {

std::vector<const Observation*> shown_observations(const Population& population) {
  const Category& kind = population.kind;
  const bool is_speed = kind.better != Better::none && !is_telemetry(kind.metric);
  const bool counts_errors = is_error_counter(kind.metric);
  std::vector<const Observation*> shown;
  for (const Standing& standing : standings_of(population))
    shown.push_back(is_speed ? standing.best : counts_errors ? standing.worst : standing.last);
  return shown;
}

SummaryRow summarise_population(const Population& population, const Fleet& fleet) {
  const Category& kind = population.kind;
  std::vector<double> values;
  const Observation* worst = nullptr;
  for (const Observation* one : shown_observations(population)) {
    values.push_back(one->value);
    if (worst == nullptr || worse_by(kind.better, one->value, worst->value) > 0) worst = one;
  }
  const Statistics across = summarise(values);
  SummaryRow row{.backend = kind.backend,
                 .benchmark = kind.benchmark,
                 .params = kind.params,
                 .metric = kind.metric,
                 .unit = kind.unit,
                 .better = kind.better,
                 .device_name = kind.model,
                 .link = kind.link_kind,
                 .count = values.size(),
                 .min = across.min,
                 .median = across.median,
                 .max = across.max};
  if (kind.better == Better::none || worst == nullptr) return row;
  row.worst_host = fleet.name_of_host(worst->at.host);
  row.worst_device = worst->at.device;
  row.worst_peer_host = fleet.name_of_host(worst->peer.host);
  row.worst_peer_device = worst->peer.device;
  return row;
}

}  // namespace shakedown
