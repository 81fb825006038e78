#include "results/verdict/facts.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace shakedown {

FactTable::FactTable(const Fleet& fleet) {
  std::unordered_map<std::string_view, int> hosts;
  for (const std::string& host : fleet.hosts) hosts.emplace(host, hosts.size());
  const auto set = [&](const std::string& host, int device, Key key, std::string_view value) {
    if (!host.empty() && !value.empty())
      facts_[key][{hosts.at(host), std::max(device, -1)}] = value;
  };
  for (const RunRecord& run : fleet.runs) {
    for (const InventoryRow& row : run.inventory)
      set(row.host, row.device, {row.name, row.component}, row.value);
    for (const RankInfo& rank : run.ranks) {
      if (rank.backend != "cpu") {
        set(rank.host, -1, {"driver", "rank"}, rank.driver);
        set(rank.host, -1, {"runtime", "rank"}, rank.runtime);
      }
      set(rank.host, -1, {"os", "rank"}, rank.os);
      set(rank.host, -1, {"cpu_model", "rank"}, rank.cpu_model);
    }
  }
}

std::string_view FactTable::text(Spot at, std::string_view component, std::string_view name) const {
  const auto values = facts_.find({name, component});
  if (values == facts_.end()) return {};
  const auto found = values->second.find(at);
  return found == values->second.end() ? std::string_view() : found->second;
}

std::optional<double> FactTable::number(Spot at, std::string_view component,
                                        std::string_view name) const {
  return leading_number(text(at, component, name));
}

std::optional<double> leading_number(std::string_view text) {
  return parse_real(text.substr(0, text.find(' ')));
}

std::span<const FleetDevice> devices_on(const Fleet& fleet, int host) {
  return std::ranges::equal_range(fleet.devices, host, {},
                                  [](const FleetDevice& device) { return device.at.host; });
}

std::string_view model_at(const Fleet& fleet, Spot at) {
  std::string_view model;
  for (const FleetDevice& device : devices_on(fleet, at.host)) {
    if (device.model.empty() || (at.device >= 0 && device.at != at)) continue;
    if (device.backend != "cpu") return device.model;
    model = device.model;
  }
  return model;
}

std::vector<std::pair<int, std::string>> noted(const Fleet& fleet, std::string_view name) {
  std::vector<std::pair<int, std::string>> found;
  for (const RunRecord& run : fleet.runs) {
    for (const InventoryRow& row : run.inventory) {
      if (row.component == note::component && row.name == name)
        found.emplace_back(fleet.host_named(row.host), row.value);
    }
  }
  return found;
}

}  // namespace shakedown
