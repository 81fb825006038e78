#include "results/rules/target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/io/host_list.hpp"
#include "core/telemetry/monitor.hpp"

namespace shakedown {
namespace {

/// Only `*` is special: models' names hold brackets.
bool fits_glob(std::string_view glob, std::string_view name) {
  Count star = glob.find('*');
  if (star == std::string_view::npos) return glob == name;
  if (!name.starts_with(glob.substr(0, star))) return false;
  name.remove_prefix(star);
  while (true) {
    glob.remove_prefix(star + 1);
    star = glob.find('*');
    if (star == std::string_view::npos) return name.ends_with(glob);
    const Count found = name.find(glob.substr(0, star));
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + star);
  }
}

/// As in a suite, a name without its tier means the lowest tier that has it.
const Benchmark* benchmark_meant(const std::string& typed) {
  if (const Benchmark* exact = registered_benchmark(typed)) return exact;
  const std::string name = lower_case(trim(typed));
  const Benchmark* lowest = nullptr;
  for (const Benchmark* one : all_benchmarks()) {
    const bool fits = one->name == name || one->name.ends_with("." + name);
    if (fits && (lowest == nullptr || one->name < lowest->name)) lowest = one;
  }
  return lowest;
}

/// What cannot be understood stays as it is, as imported results may have it.
CasePattern normalised(const CasePattern& written) {
  const Benchmark* benchmark = benchmark_meant(written.benchmark);
  if (benchmark == nullptr) return written;
  CasePattern pattern{benchmark->name, {}, written.metric};
  const std::string metric = lower_case(trim(written.metric));
  if (registered_metric(benchmark, metric) != nullptr) pattern.metric = metric;
  if (metric.empty()) pattern.metric = benchmark->metrics.front().name;
  for (auto [key, value] : std::vector<std::pair<std::string, std::string>>(written.params.begin(),
                                                                            written.params.end())) {
    if (const Parameter* parameter = benchmark->find_parameter(lower_case(key))) {
      key = parameter->name;
      try {
        value = parameter->parse(value);
      } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): Catalogue reports it
      }
      // Results hold the number that it stood for.
      if (parameter->automatic && value == "auto") continue;
    }
    if (!pattern.params.emplace(key, value).second)
      throw UsageError(fmt::format("the parameter '{}' is given twice", key));
  }
  return pattern;
}

Params::Values read_params(const TomlValue& value) {
  if (value.kind == TomlValue::Kind::text) return Params::decode(value.scalar).values();
  Params::Values params;
  for (const TomlValue& entry : value.entries()) params[entry.key] = entry.text();
  return params;
}

const std::string& filled_text(const TomlValue& value) {
  if (trim(value.text()).empty()) value.fail(printable(value.key) + " is empty");
  return value.text();
}

}  // namespace

bool Target::fits_device(const std::string& its_backend, const std::string& its_model) const {
  return (backend.empty() || backend == lower_case(its_backend)) &&
         (model.empty() || fits_glob(model, lower_case(trim(valid_utf8(its_model)))));
}

TargetFile::TargetFile(const std::string& path, const std::string& what, const std::string& table,
                       Count most_bytes)
    : root_(read_toml(path, what, most_bytes)), table_(table) {
  if (const TomlValue* version = root_.find("format_version")) {
    const Count number = parse_count(version->text()).value_or(0);
    if (number == 0) version->fail("format_version is a whole number from 1");
    if (number > rules_version) {
      version->fail(fmt::format("format_version {} is newer than this shakedown reads, which is {}",
                                number, rules_version));
    }
  }
  if (root_.find(table) == nullptr)
    root_.fail(fmt::format("{} needs a [[{}]], and this file has none", what, table));
  root_.allow_only({"format_version", "description", table});
}

Count TargetFile::count_hosts(const std::string& list) {
  const auto [entry, is_new] = host_lists_.try_emplace(list);
  if (!is_new) return entry->second;
  const Count named = expand_hosts(list).size();
  if (named == 0) throw UsageError("the host list is empty");
  all_hosts_ += named;
  if (all_hosts_ > most_hosts)
    throw UsageError(fmt::format("the file names over {} hosts in all", most_hosts));
  const bool has_glob = list.find_first_of("*?") != std::string::npos;
  return entry->second = has_glob ? most_hosts + 1 : named;
}

Target TargetFile::read_target(const TomlValue& table, const std::vector<std::string>& more) {
  std::vector<std::string> keys{"benchmark", "params", "metric", "backend",
                                "model",     "hosts",  "link",   "unit"};
  keys.insert(keys.end(), more.begin(), more.end());
  table.allow_only(keys);

  Target target{.origin = table.origin()};
  target.written.benchmark = filled_text(table.at("benchmark"));
  if (const TomlValue* metric = table.find("metric")) target.written.metric = filled_text(*metric);
  if (const TomlValue* params = table.find("params")) target.written.params = read_params(*params);
  if (const TomlValue* params = table.find("exact_params")) {
    if (table.find("params") != nullptr) params->fail("give params or exact_params, not both");
    target.written.params = read_params(*params);
    target.has_all_params = true;
  }
  target.pattern = target.blamed([&] { return normalised(target.written); });

  const auto lowered = [&](std::string_view key) {
    const TomlValue* value = table.find(key);
    return value == nullptr ? "" : lower_case(trim(filled_text(*value)));
  };
  target.backend = lowered("backend");
  target.model = lowered("model");
  target.link_kind = lowered("link");
  if (const TomlValue* hosts = table.find("hosts")) {
    target.hosts = join(hosts->texts(), ",");
    target.hosts_named = target.blamed([&] { return count_hosts(target.hosts); });
  }
  return target;
}

std::optional<Quantity> read_quantity(const TomlValue& table, std::string_view key) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return std::nullopt;
  Quantity quantity = value->parsed(parse_quantity);
  if (const TomlValue* unit = table.find("unit")) {
    const std::string common(trim(unit->text()));
    if (quantity.unit.empty()) quantity.unit = common;
    if (!conversion(quantity.unit, common))
      unit->fail(fmt::format("the unit does not fit the one that {} is written with", key));
  }
  return quantity;
}

std::string read_choice(const TomlValue& table, std::string_view key,
                        const std::vector<std::string>& choices) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return "";
  std::string choice = lower_case(trim(value->text()));
  if (std::ranges::count(choices, choice) == 0) value->fail(unknown_name(key, choice, choices));
  return choice;
}

const Benchmark* registered_benchmark(std::string_view name) {
  const std::vector<const Benchmark*> all = all_benchmarks();
  const auto found = std::ranges::find(all, name, &Benchmark::name);
  return found == all.end() ? nullptr : *found;
}

const Metric* registered_metric(const Benchmark* benchmark, std::string_view name) {
  if (benchmark == nullptr) return nullptr;
  for (const std::vector<Metric>* metrics : {&benchmark->metrics, &telemetry_metrics()}) {
    const auto found = std::ranges::find(*metrics, name, &Metric::name);
    if (found != metrics->end()) return &*found;
  }
  return nullptr;
}

bool meets(Better side, double value, double limit) {
  constexpr double rounding = 1e-12;
  return worse_by(side, value, limit) <= rounding * std::abs(limit);
}

}  // namespace shakedown
