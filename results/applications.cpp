#include "results/applications.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "results/pooled.hpp"
#include "results/text_table.hpp"

namespace shakedown {
namespace {

constexpr std::string_view cpu_backend = "cpu";

double Application::* field_of(const std::string& metric) {
  if (metric == "setup_time") return &Application::setup_time;
  if (metric == "transfer_time") return &Application::transfer_time;
  if (metric == "compute_time") return &Application::compute_time;
  return metric == "energy" ? &Application::energy : nullptr;
}

void compare_with_cpus(std::vector<Application>& all) {
  const Application* cpu = nullptr;
  for (Application& one : all) {
    if (cpu != nullptr && (cpu->benchmark != one.benchmark || cpu->params != one.params))
      cpu = nullptr;
    if (!(one.compute_time > 0)) continue;
    if (one.backend == cpu_backend) {
      if (cpu == nullptr || one.compute_time < cpu->compute_time) cpu = &one;
    } else if (cpu != nullptr) {
      one.cpu_model = cpu->model;
      one.speedup = cpu->compute_time / one.compute_time;
      one.speedup_with_transfers = cpu->compute_time / (one.compute_time + one.transfer_time);
    }
  }
}

}  // namespace

bool is_application(const CaseRecord& finished) {
  return std::ranges::count(finished.measurements, "setup_time", &Measurement::metric) > 0;
}

std::vector<Application> applications_of(const Fleet& fleet) {
  using Text = std::string_view;
  std::map<std::tuple<Text, Text, bool, Text, Text>, Application> cases;
  for (const Population& population : fleet.populations) {
    const Category& kind = population.kind;
    const auto field = field_of(kind.metric);
    if (field == nullptr) continue;
    const auto entry = cases.try_emplace(
        {kind.benchmark, kind.params, kind.backend != cpu_backend, kind.backend, kind.model},
        Application{kind.benchmark, kind.params, kind.backend, kind.model});
    entry.first->second.*field = summarise_population(population, fleet).median;
  }
  std::vector<Application> all;
  for (auto& [key, one] : cases) {
    if (!std::isnan(one.setup_time) && !std::isnan(one.compute_time)) all.push_back(std::move(one));
  }
  compare_with_cpus(all);
  return all;
}

std::string applications_text(const std::vector<Application>& applications) {
  if (applications.empty()) return "";
  const std::pair<const char*, double Application::*> columns[] = {
      {"set-up (s)", &Application::setup_time},
      {"transfer (s)", &Application::transfer_time},
      {"compute (s)", &Application::compute_time},
      {"energy (J)", &Application::energy},
      {"speed-up", &Application::speedup},
      {"with transfers", &Application::speedup_with_transfers}};
  std::vector<std::vector<std::string>> table{{"case", "device"}};
  for (const Application& one : applications)
    table.push_back({one.benchmark + " " + one.params, one.backend + ": " + one.model});
  bool has_speedups = false;
  for (const auto& [name, field] : columns) {
    std::vector<std::string> cells;
    bool has_values = false;
    for (const Application& one : applications) {
      cells.push_back(std::isnan(one.*field) ? "" : format_value(one.*field));
      has_values = has_values || !cells.back().empty();
    }
    if (!has_values) continue;
    has_speedups = has_speedups || field == &Application::speedup;
    table[0].emplace_back(name);
    for (Count row = 0; row < cells.size(); ++row) table[row + 1].push_back(cells[row]);
  }
  return fmt::format("\nApplications{}\n{}",
                     has_speedups ? "  (speed-up: over the fastest CPU in the same case)" : "",
                     format_table(table, "<<>>>>>>", "  "));
}

}  // namespace shakedown
