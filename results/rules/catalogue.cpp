#include "results/rules/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "core/io/host_list.hpp"

namespace shakedown {
namespace {

bool has_params(const Params& params, const CasePattern& pattern) {
  return std::ranges::includes(params.values(), pattern.params);
}

/// Those that the runner gives a case, beside the benchmark's own.
bool is_added_by_runner(const Benchmark* benchmark, const std::string& key) {
  if (benchmark == nullptr) return false;
  return (key == "input" && benchmark->input) ||
         ((key == "ranks" || key == "nodes") && benchmark->runs == Runs::across_ranks);
}

bool is_planned_for_the_job(const CasePattern& pattern) {
  const Benchmark* benchmark = registered_benchmark(pattern.benchmark);
  const auto group = pattern.params.find("group");
  return benchmark != nullptr && benchmark->scope == Scope::job &&
         (group == pattern.params.end() || group->second != "node");
}

void check_known(std::string_view what, const std::string& name,
                 const std::set<std::string>& known) {
  if (!name.empty() && !known.contains(name))
    throw UsageError(unknown_name(what, name, {known.begin(), known.end()}));
}

}  // namespace

Catalogue::Catalogue(const Fleet& fleet)
    : fleet_(fleet),
      devices_(fleet.devices),
      backends_{"cpu", "cuda", "hip"},
      link_kinds_{"inter-node", "intra-node"},
      partners_(fleet.hosts.size()),
      has_gpus_(fleet.hosts.size()) {
  for (int index = 0; index < std::ssize(fleet.populations); ++index) {
    const Population& population = fleet.populations[index];
    const Category& kind = population.kind;
    shelve(kind);
    Shelf& shelf = shelves_[kind.benchmark];
    if (population.is_main && shelf.main_metric.empty()) shelf.main_metric = kind.metric;
    shelf.populations.push_back(index);
    shelf.by_params[params_.emplace_back(Params::decode(kind.params)).encode()].push_back(index);
  }
  for (const Incidents& incidents : fleet.incidents) shelve(incidents.kind);
  add_nodes_without_devices();
  for (const FleetDevice& device : devices_) {
    models_.insert(lower_case(device.model));
    if (device.backend != "cpu" && !device.backend.empty()) has_gpus_[device.at.host] = true;
  }
  for (const RunRecord& run : fleet.runs) {
    for (const InventoryRow& fact : run.inventory) {
      if (fact.component != note::component || fact.name != note::partner) continue;
      if (const int host = fleet.host_named(fact.host); host >= 0) partners_[host] = true;
    }
  }
}

void Catalogue::shelve(const Category& kind) {
  Shelf& shelf = shelves_[kind.benchmark];
  if (!kind.metric.empty())
    shelf.metrics.try_emplace(kind.metric, Metric{kind.metric, kind.unit, kind.better});
  const Params params = Params::decode(kind.params);
  for (const auto& [key, value] : params.values()) shelf.values[key].insert(value);
  if (!kind.backend.empty()) backends_.insert(lower_case(kind.backend));
  if (!kind.link_kind.empty()) link_kinds_.insert(lower_case(kind.link_kind));
}

void Catalogue::add_nodes_without_devices() {
  std::vector<bool> is_known(fleet_.hosts.size());
  for (const FleetDevice& device : devices_) is_known[device.at.host] = true;
  for (const Population& population : fleet_.populations) {
    for (const Observation& one : population.observations) {
      if (one.at.host < 0 || is_known[one.at.host]) continue;
      is_known[one.at.host] = true;
      devices_.push_back({{one.at.host}, population.kind.backend, population.kind.model});
    }
  }
  for (int host = 0; host < std::ssize(is_known); ++host) {
    if (!is_known[host]) devices_.push_back({{host}});
  }
  std::ranges::stable_sort(devices_, {}, &FleetDevice::at);
}

const Catalogue::Shelf& Catalogue::shelf_of(const std::string& benchmark) const {
  static const Shelf empty;
  const auto found = shelves_.find(benchmark);
  return found == shelves_.end() ? empty : found->second;
}

Metric Catalogue::metric_of(const CasePattern& pattern) const {
  const Benchmark* benchmark = registered_benchmark(pattern.benchmark);
  std::set<std::string> known;
  if (benchmark == nullptr && !shelves_.contains(pattern.benchmark)) {
    for (const Benchmark* one : all_benchmarks()) known.insert(one->name);
    for (const auto& [name, shelf] : shelves_) known.insert(name);
    check_known("benchmark", pattern.benchmark, known);
  }
  const Shelf& shelf = shelf_of(pattern.benchmark);
  const std::string& name = pattern.metric.empty() ? shelf.main_metric : pattern.metric;
  if (const auto found = shelf.metrics.find(name); found != shelf.metrics.end())
    return found->second;
  if (const Metric* metric = registered_metric(benchmark, name)) return *metric;
  for (const auto& [key, metric] : shelf.metrics) known.insert(key);
  if (benchmark != nullptr) {
    for (const Metric& metric : benchmark->metrics) known.insert(metric.name);
  }
  check_known("metric", name, known);
  throw UsageError("name the metric");
}

void Catalogue::check_params(const CasePattern& pattern) const {
  const Benchmark* benchmark = registered_benchmark(pattern.benchmark);
  const Shelf& shelf = shelf_of(pattern.benchmark);
  for (const auto& [key, value] : pattern.params) {
    const auto seen = shelf.values.find(key);
    if (seen != shelf.values.end() && seen->second.contains(value)) continue;
    if (const Parameter* own = benchmark == nullptr ? nullptr : benchmark->find_parameter(key)) {
      own->parse(value);
    } else if (seen == shelf.values.end() && !is_added_by_runner(benchmark, key)) {
      std::set<std::string> known;
      for (const auto& [name, values] : shelf.values) known.insert(name);
      if (benchmark != nullptr) {
        for (const Parameter& parameter : benchmark->parameters) known.insert(parameter.name);
      }
      throw UsageError(unknown_name("parameter", key, {known.begin(), known.end()}));
    }
  }
}

void Catalogue::check_kinds(const Target& target) const {
  check_known("backend", target.backend, backends_);
  check_known("link", target.link_kind, link_kinds_);
}

std::vector<int> Catalogue::populations_of(const CasePattern& pattern, bool has_all_params) const {
  const Shelf& shelf = shelf_of(pattern.benchmark);
  const std::vector<int>* candidates = &shelf.populations;
  if (has_all_params) {
    const auto found = shelf.by_params.find(Params(pattern.params).encode());
    if (found == shelf.by_params.end()) return {};
    candidates = &found->second;
  }
  const std::string& metric = pattern.metric.empty() ? shelf.main_metric : pattern.metric;
  std::vector<int> chosen;
  for (const int index : *candidates) {
    if (fleet_.populations[index].kind.metric == metric && has_params(params_[index], pattern)) {
      chosen.push_back(index);
    }
  }
  return chosen;
}

Match Catalogue::find(const Target& target) const {
  // Imported results may spell a case as the file does, and not as a run would.
  CasePattern written = target.written;
  if (written.metric.empty() && written.benchmark == target.pattern.benchmark)
    written.metric = target.pattern.metric;
  const std::vector<int> as_written = populations_of(written, target.has_all_params);
  const CasePattern& pattern = as_written.empty() ? target.pattern : written;
  Match match{target.blamed([&] {
    check_kinds(target);
    Metric metric = metric_of(pattern);
    check_params(pattern);
    return metric;
  })};
  std::ranges::set_union(as_written, populations_of(target.pattern, target.has_all_params),
                         std::back_inserter(match.populations));
  const auto is_of_the_job = [&](int index) {
    return fleet_.populations[index].kind.scope == Scope::job;
  };
  match.is_of_the_job = match.populations.empty()
                            ? is_planned_for_the_job(pattern)
                            : std::ranges::all_of(match.populations, is_of_the_job);
  std::erase_if(match.populations, [&](int index) {
    const Category& kind = fleet_.populations[index].kind;
    return !target.fits_device(kind.backend, kind.model) ||
           (!target.link_kind.empty() && target.link_kind != lower_case(kind.link_kind));
  });
  return match;
}

std::vector<const Incidents*> Catalogue::incidents_of(const Target& target) const {
  std::vector<const Incidents*> chosen;
  for (const Incidents& incidents : fleet_.incidents) {
    const Category& kind = incidents.kind;
    const auto is_of = [&](const CasePattern& pattern) {
      return kind.benchmark == pattern.benchmark &&
             has_params(Params::decode(kind.params), pattern);
    };
    const bool is_other_link = !target.link_kind.empty() && !kind.link_kind.empty() &&
                               target.link_kind != lower_case(kind.link_kind);
    if ((is_of(target.pattern) || is_of(target.written)) && !is_other_link &&
        target.fits_device(kind.backend, kind.model)) {
      chosen.push_back(&incidents);
    }
  }
  return chosen;
}

const std::vector<bool>& Catalogue::hosts_of(const Target& target) {
  const auto [entry, is_new] = hosts_.try_emplace(target.hosts, fleet_.hosts.size(), true);
  if (is_new && !target.hosts.empty()) {
    const HostPattern pattern(target.hosts);
    for (Count host = 0; host < fleet_.hosts.size(); ++host)
      entry->second[host] = pattern.matches(fleet_.hosts[host]);
  }
  return entry->second;
}

bool Catalogue::is_meant(const Target& target, const Category& kind, int host) const {
  return !target.backend.empty() || !target.model.empty() || !is_beside_gpus(kind, host);
}

const std::vector<const FleetDevice*>& Catalogue::devices_of(const Target& target) {
  const auto [entry, is_new] = reached_.try_emplace({target.backend, target.model, target.hosts});
  if (!is_new) return entry->second;
  const std::vector<bool>& hosts = hosts_of(target);
  for (const FleetDevice& device : devices_) {
    const int host = device.at.host;
    if (hosts[host] && !partners_[host] && target.fits_device(device.backend, device.model) &&
        is_meant(target, {device.backend}, host)) {
      entry->second.push_back(&device);
    }
  }
  return entry->second;
}

void Catalogue::warn_of_slips(const Target& target, Evidence evidence, Dossier& dossier) {
  const auto warn = [&](const std::string& cause) {
    dossier.symptoms.push_back({.severity = Severity::warn,
                                .subject = Subject::fleet,
                                .evidence = evidence,
                                .reason = printable(target.origin) + ": " + cause});
  };
  if (!target.hosts.empty() && hosts_checked_.insert(target.hosts).second &&
      std::ranges::count(hosts_of(target), true) == 0) {
    warn("no host of the results matches " + quote_field(target.hosts));
  }
  if (target.model.empty() || !models_checked_.insert(target.model).second ||
      models_.contains(target.model)) {
    return;
  }
  for (const std::string& model : models_) {
    // One that only goes on, as "NVIDIA H200 NVL" does, is another model.
    if (model.find(target.model, 1) == std::string::npos) continue;
    return warn(fmt::format("the model {} does not match {}; write its whole name, or use *",
                            quote_field(target.model), quote_field(model)));
  }
}

}  // namespace shakedown
