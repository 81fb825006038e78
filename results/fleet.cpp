#include "results/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>

#include "core/benchmark/statistics.hpp"
#include "core/io/host_list.hpp"
#include "results/conditions.hpp"
#include "results/merge.hpp"
#include "results/run_file.hpp"
#include "results/summary.hpp"

namespace shakedown {
namespace {

std::string_view link_kind_of(const Measurement& row) {
  if (row.peer_host.empty() || !row.link.empty()) return kind_of_link(row);
  return row.host == row.peer_host ? "intra-node" : "inter-node";
}

/// A time of 0 would be the best in the fleet. Our own rates are 0 only where there was no work.
bool is_possible(const Measurement& row, bool is_ours) {
  const bool is_time =
      row.metric == "time" || row.metric == "latency" || row.unit == "ms" || row.unit == "us";
  const bool is_rate =
      row.metric == "bandwidth" || row.metric == "flops" || row.unit.ends_with("/s");
  if (row.better == Better::none || (!is_time && !is_rate)) return true;
  const bool is_of_a_team =
      row.scope == Scope::job || row.params.find("group=node") != std::string::npos;
  return row.value > 0 || (row.value == 0 && (is_ours || (is_rate && is_of_a_team)));
}

Category category_of(const Measurement& row, const std::string& model) {
  return {row.backend, row.benchmark, row.params,
          row.metric,  row.unit,      row.better,
          row.scope,   model,         std::string(link_kind_of(row))};
}

double standard_error(const Measurement& row) {
  constexpr double errors_in_half_an_interval = 1.96;
  constexpr double median_over_mean = 1.2533;
  constexpr Count enough_for_a_robust_spread = 5;
  double error = 0;
  if (row.samples.size() >= enough_for_a_robust_spread) {
    error = median_uncertainty(row.samples) * row.value / errors_in_half_an_interval;
  } else {
    error =
        median_over_mean * row.stddev / std::sqrt(std::max(1.0, static_cast<double>(row.count)));
  }
  return std::isfinite(error) ? std::abs(error) : 0;
}

/// Sorts `items`, and gives the new index of each old one.
template <typename Item, typename Before>
std::vector<int> reorder(std::vector<Item>& items, const Before& is_before) {
  std::vector<int> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](int a, int b) { return is_before(items[a], items[b]); });
  std::vector<int> moved(items.size());
  std::vector<Item> sorted;
  for (const int old : order) {
    moved[old] = static_cast<int>(sorted.size());
    sorted.push_back(std::move(items[old]));
  }
  items = std::move(sorted);
  return moved;
}

}  // namespace

int Fleet::host_named(const std::string& name) const {
  const auto found = std::lower_bound(hosts.begin(), hosts.end(), name, is_naturally_before);
  return found != hosts.end() && *found == name ? static_cast<int>(found - hosts.begin()) : -1;
}

const std::string& Fleet::name_of_host(int host) const {
  return host < 0 ? texts.front() : hosts[host];
}

std::vector<Standing> standings_of(const Population& population) {
  const auto is_worse = [&](const Observation& one, const Observation& other) {
    return worse_by(population.kind.better, one.value, other.value) > 0;
  };
  std::vector<Standing> all;
  for (const Observation& one : population.observations) {
    if (all.empty() || all.back().last->at != one.at || all.back().last->peer != one.peer) {
      all.push_back({&one, &one, &one, &one});
      continue;
    }
    Standing& standing = all.back();
    standing.last = &one;
    if (one.attempt == 0) standing.first = &one;
    standing.best = one.attempt == 0 || is_worse((&one)[-1], one) ? &one : &one - 1;
    if (is_worse(one, *standing.worst)) standing.worst = &one;
  }
  return all;
}

std::vector<bool> speeds_of(const Fleet& fleet) {
  const auto case_of = [](const Category& kind) {
    return std::tuple<std::string_view, std::string_view, std::string_view>(
        kind.backend, kind.benchmark, kind.params);
  };
  const auto repeats = [](const Category& kind) {
    return kind.metric == "time" || kind.metric == "fraction_of_peak" ||
           kind.metric.ends_with("_with_transfers");
  };
  const auto has_a_side = [](const Category& kind) {
    return kind.better != Better::none && !is_error_counter(kind.metric);
  };
  // Only in our own cases is it known what these metrics mean.
  std::set<std::string_view> ours;
  for (const Benchmark* benchmark : all_benchmarks()) ours.insert(benchmark->name);
  std::set<decltype(case_of(Category()))> with_a_rate;
  for (const Population& one : fleet.populations) {
    if (has_a_side(one.kind) && !repeats(one.kind) && !is_telemetry(one.kind.metric))
      with_a_rate.insert(case_of(one.kind));
  }
  std::vector<bool> speeds;
  for (const auto& [kind, is_main, observations] : fleet.populations) {
    const bool is_ours =
        ours.contains(kind.benchmark) || !fleet.runs[observations.front().run].plan.empty();
    speeds.push_back(has_a_side(kind) &&
                     !(is_ours && (is_telemetry(kind.metric) ||
                                   (repeats(kind) && with_a_rate.contains(case_of(kind))))));
  }
  return speeds;
}

FleetBuilder::FleetBuilder() { text_index(""); }

Spot FleetBuilder::spot_of(const std::string& host, int device) {
  if (host.empty()) return {};
  const auto [entry, is_new] = hosts_.try_emplace(host, fleet_.hosts.size());
  if (is_new) fleet_.hosts.push_back(host);
  return {entry->second, std::max(device, -1)};
}

int FleetBuilder::text_index(const std::string& text) {
  const auto [entry, is_new] = texts_.try_emplace(text, fleet_.texts.size());
  if (is_new) fleet_.texts.push_back(text);
  return entry->second;
}

void FleetBuilder::add_device(Spot at, const std::string& backend, const std::string& model) {
  if (at.host < 0 || at.device < 0) return;
  key_.assign(reinterpret_cast<const char*>(&at), sizeof at).append(backend);
  const auto [entry, is_new] = devices_.try_emplace(key_, fleet_.devices.size());
  if (is_new) fleet_.devices.push_back({at, backend});
  std::string& known = fleet_.devices[entry->second].model;
  if (!model.empty() && known != model) known = model;
}

void FleetBuilder::add_run(const RunRecord& run) {
  runs_[run.info.id] = static_cast<int>(fleet_.runs.size());
  RunRecord& kept = fleet_.runs.emplace_back(run);
  std::ranges::stable_sort(kept.plan, {}, &PlanRow::step);
  finished_.emplace_back(run.plan.size());
  for (const RankInfo& rank : run.ranks)
    add_device(spot_of(rank.host, rank.device), rank.backend, rank.device_name);
  for (const InventoryRow& fact : run.inventory) spot_of(fact.host, fact.device);
}

std::string FleetBuilder::model_of(const Measurement& row) {
  if (row.peer_host.empty() || row.peer_host == row.host) return row.device_name;
  const Spot peer = spot_of(row.peer_host, row.peer_device);
  key_.assign(reinterpret_cast<const char*>(&peer), sizeof peer).append(row.backend);
  const auto found = devices_.find(key_);
  const std::string& other =
      found == devices_.end() ? row.device_name : fleet_.devices[found->second].model;
  return other.empty() || other == row.device_name ? row.device_name
                                                   : row.device_name + " to " + other;
}

void FleetBuilder::set_key(const Measurement& row, const std::string& model) {
  key_ = {static_cast<char>(row.better), static_cast<char>(row.scope),
          static_cast<char>(row.status)};
  for (const std::string* part :
       {&row.backend, &row.benchmark, &row.params, &row.metric, &row.unit, &model}) {
    key_.append(*part).push_back('\0');
  }
  key_.append(link_kind_of(row));
}

void FleetBuilder::add_observation(const Measurement& row, int run, bool is_first) {
  const std::string model = model_of(row);
  set_key(row, model);
  const auto [entry, is_new] = populations_.try_emplace(key_, fleet_.populations.size());
  if (is_new) fleet_.populations.push_back({category_of(row, model), is_first});
  fleet_.populations[entry->second].observations.push_back(
      {spot_of(row.host, row.device), spot_of(row.peer_host, row.peer_device), run, row.attempt,
       row.link.empty() ? 0 : text_index(row.link), row.value, row.min, row.max,
       standard_error(row)});
}

void FleetBuilder::add_incident(const Measurement& row, int run) {
  const std::string model = model_of(row);
  set_key(row, model);
  const auto [entry, is_new] = incidents_.try_emplace(key_, fleet_.incidents.size());
  if (is_new) fleet_.incidents.push_back({category_of(row, model), row.status});
  fleet_.incidents[entry->second].all.push_back({spot_of(row.host, row.device),
                                                 spot_of(row.peer_host, row.peer_device), run,
                                                 row.attempt, text_index(row.message)});
}

/// Only where every rank has rows of its own, and no rank was lost: that ends a case for all.
void FleetBuilder::add_absentees(const CaseRecord& finished, int run) {
  const RunRecord& record = fleet_.runs[run];
  const auto plan = std::ranges::equal_range(record.plan, finished.step, {}, &PlanRow::step);
  std::vector<bool> has_row(record.ranks.size());
  bool is_by_rank = false;
  bool has_failure = false;
  for (const Measurement& row : finished.measurements) {
    if (row.status == Status::ok && is_telemetry(row.metric)) continue;
    is_by_rank = is_by_rank || (row.scope == Scope::device && row.status == Status::ok);
    has_failure = has_failure || is_failure(row.status);
    if (row.rank >= 0 && row.rank < std::ssize(has_row)) has_row[row.rank] = true;
  }
  for (const PlanRow& planned : plan) {
    finished_[run][&planned - record.plan.data()] = true;
    const int last = std::min(planned.last_rank, static_cast<int>(has_row.size()) - 1);
    for (int rank = std::max(planned.first_rank, 0); rank <= last; ++rank) {
      if (has_row[rank]) continue;
      if (has_failure && finished.measurements.front().scope == Scope::device) {
        PlanRow& left = fleet_.unfinished.emplace_back(planned);
        left.first_rank = left.last_rank = rank;
      } else if (is_by_rank) {
        const RankInfo& absent = record.ranks[rank];
        add_incident({.backend = planned.backend,
                      .benchmark = planned.benchmark,
                      .params = planned.params,
                      .host = absent.host,
                      .device = absent.device,
                      .device_name = absent.device_name,
                      .status = Status::error,
                      .message = "its measurement is missing"},
                     run);
      }
    }
  }
}

/// A case that is not ok has no readings, but its series keep the errors that were counted in it.
void FleetBuilder::add_counters(const CaseRecord& finished, int run) {
  std::unordered_map<int, const Measurement*> not_ok;
  for (const Measurement& row : finished.measurements) {
    if (row.status != Status::ok && !finished.series.empty()) not_ok.emplace(row.rank, &row);
  }
  for (const auto& [rank, host, device, trace] : finished.series) {
    if (trace.name == "xid" && !host.empty()) {
      for (const double number : trace.values)
        fleet_.xids.emplace_back(spot_of(host, device), static_cast<int>(number));
    }
    if (!is_error_counter(trace.name) || trace.values.empty() || !not_ok.contains(rank)) continue;
    const Measurement& failed = *not_ok[rank];
    add_observation({.attempt = failed.attempt,
                     .backend = failed.backend,
                     .benchmark = failed.benchmark,
                     .params = failed.params,
                     .metric = trace.name,
                     .unit = trace.unit,
                     .better = Better::lower,
                     .host = host,
                     .device = device,
                     .device_name = failed.device_name,
                     .value = trace.values.back()},
                    run, false);
  }
}

void FleetBuilder::add_case(const CaseRecord& finished) {
  const auto found = runs_.find(finished.run);
  if (found == runs_.end()) throw UsageError("the results have a measurement of no run");
  const int run = found->second;
  for (const Measurement& row : finished.measurements) {
    if (row.scope != Scope::job)
      add_device(spot_of(row.host, row.device), row.backend, row.device_name);
    if (row.status != Status::ok) {
      add_incident(row, run);
    } else if (std::isfinite(row.value) && is_possible(row, !fleet_.runs[run].plan.empty())) {
      const Measurement& first = finished.measurements.front();
      add_observation(row, run, row.metric == first.metric);
    } else {
      Measurement hollow = row;
      hollow.status = Status::error;
      hollow.message = fmt::format("its {} is {}", row.metric, row.value);
      add_incident(hollow, run);
    }
  }
  add_counters(finished, run);
  add_absentees(finished, run);
}

Fleet FleetBuilder::finish() && {
  for (Count run = 0; run < fleet_.runs.size(); ++run) {
    for (Count row = 0; row < finished_[run].size(); ++row) {
      if (!finished_[run][row]) fleet_.unfinished.push_back(fleet_.runs[run].plan[row]);
    }
  }
  const std::vector<int> hosts = reorder(fleet_.hosts, is_naturally_before);
  const std::vector<int> runs = reorder(fleet_.runs, [](const RunRecord& a, const RunRecord& b) {
    return a.info.time < b.info.time;
  });
  const auto renumber = [&](auto& rows) {
    for (auto& row : rows) {
      if (row.at.host >= 0) row.at.host = hosts[row.at.host];
      if (row.peer.host >= 0) row.peer.host = hosts[row.peer.host];
      row.run = runs[row.run];
    }
    std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) {
      return std::tie(a.at, a.peer, a.run, a.attempt) < std::tie(b.at, b.peer, b.run, b.attempt);
    });
    rows.shrink_to_fit();
  };
  for (Population& population : fleet_.populations) renumber(population.observations);
  for (Incidents& incidents : fleet_.incidents) renumber(incidents.all);
  for (auto& [at, number] : fleet_.xids) at.host = hosts[at.host];
  for (FleetDevice& device : fleet_.devices) device.at.host = hosts[device.at.host];
  std::ranges::sort(fleet_.devices, {},
                    [](const FleetDevice& device) { return std::tie(device.at, device.backend); });
  return std::move(fleet_);
}

Fleet read_fleet(const std::vector<std::string>& paths) {
  FleetBuilder builder;
  if (paths.size() == 1) {
    read_results(paths.front(), builder);
  } else {
    merge_results(paths, builder);
  }
  return std::move(builder).finish();
}

}  // namespace shakedown
