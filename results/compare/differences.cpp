#include "results/compare/differences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/io/host_list.hpp"

namespace shakedown {
namespace {

/// Counters, and the state of a PCIe link at rest, change from one night to the next.
constexpr auto lasting_facts = std::to_array<std::string_view>({"bios",
                                                                "compute_partition",
                                                                "driver",
                                                                "driver_version",
                                                                "ecc",
                                                                "firmware",
                                                                "governor",
                                                                "inforom",
                                                                "link_layer",
                                                                "max_clock",
                                                                "max_memory_clock",
                                                                "memory_partition",
                                                                "microcode",
                                                                "mig",
                                                                "model",
                                                                "mtu",
                                                                "nvlinks_up",
                                                                "pcie_max_generation",
                                                                "pcie_max_width",
                                                                "power_limit",
                                                                "rate",
                                                                "state",
                                                                "vbios",
                                                                "xgmi_links_up"});

struct Facts {
  std::map<std::string, std::set<std::string>> shared;  ///< each value that a device of it has
  std::map<std::string, std::set<std::string>> own;     ///< that no other node would have
};

void add_rank(const RankInfo& rank, Facts& facts) {
  const auto add = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) facts.shared[name].insert(value);
  };
  add(rank.backend + " device", rank.device_name);
  add(rank.backend + " driver", rank.driver);
  add(rank.backend + " runtime", rank.runtime);
  add("processor", rank.cpu_model);
  add("operating system", rank.os);
  add("libraries", rank.libraries);
  add("bound by", rank.bound_by);
  for (const std::string& setting : split(rank.environment, '\n')) {
    const Count equals = std::min(setting.find('='), setting.size());
    const std::string name = setting.substr(0, equals);
    auto& kind = name.ends_with("_VISIBLE_DEVICES") ? facts.own : facts.shared;
    kind[name].insert(setting.substr(std::min(equals + 1, setting.size())));
  }
  if (!rank.uuid.empty()) facts.own[fmt::format("device {} uuid", rank.device)].insert(rank.uuid);
}

std::map<std::string, Facts> facts_by_host(const Fleet& fleet) {
  std::map<std::string, Facts> all;
  for (const RunRecord& run : fleet.runs) {
    std::map<std::string, Facts> of_run;
    for (const RankInfo& rank : run.ranks) add_rank(rank, of_run[rank.host]);
    for (const InventoryRow& fact : run.inventory) {
      if (std::ranges::count(lasting_facts, fact.name) > 0)
        of_run[fact.host].shared[fact.component + " " + fact.name].insert(fact.value);
    }
    // A later run's value replaces an earlier one's.
    for (auto& [host, facts] : of_run) {
      facts.shared.merge(all[host].shared);
      facts.own.merge(all[host].own);
      all[host] = std::move(facts);
    }
  }
  return all;
}

Facts commonest(const std::map<std::string, Facts>& hosts) {
  std::map<std::string, std::map<std::set<std::string>, Count>> votes;
  for (const auto& [host, facts] : hosts) {
    for (const auto& [name, values] : facts.shared) ++votes[name][values];
  }
  Facts usual;
  for (const auto& [name, counts] : votes) {
    usual.shared[name] =
        std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; })->first;
  }
  return usual;
}

/// The hosts of each name, old value and new value.
using Changes = std::map<std::array<std::string, 3>, std::vector<std::string>>;

void add_changes(const std::map<std::string, std::set<std::string>>& old,
                 const std::map<std::string, std::set<std::string>>& now, const std::string& host,
                 Changes& changes) {
  std::map<std::string, std::array<std::string, 2>> both;
  for (const auto& [name, values] : old)
    both[name][0] = join({values.begin(), values.end()}, " | ");
  for (const auto& [name, values] : now)
    both[name][1] = join({values.begin(), values.end()}, " | ");
  for (const auto& [name, values] : both) {
    if (values[0] != values[1]) changes[{name, values[0], values[1]}].push_back(host);
  }
}

std::vector<Difference> differences_of_runs(const Fleet& old, const Fleet& now) {
  std::vector<Difference> all;
  const auto add = [&](const char* name, std::string before, std::string after) {
    if (before != after) all.push_back({name, std::move(before), std::move(after)});
  };
  if (!old.runs.empty() && !now.runs.empty()) {
    const RunInfo& before = old.runs.back().info;
    const RunInfo& after = now.runs.back().info;
    add("shakedown's version", before.version, after.version);
    add("shakedown's commit", before.commit, after.commit);
    add("seed", std::to_string(before.seed), std::to_string(after.seed));
  }
  add("nodes", compress_hosts(old.hosts), compress_hosts(now.hosts));
  return all;
}

}  // namespace

std::vector<Difference> differences_between(const std::vector<const Fleet*>& old,
                                            const Fleet& now) {
  std::map<std::string, Facts> before = facts_by_host(*old.back());
  const Facts usual = commonest(before);
  for (auto fleet = old.rbegin() + 1; fleet != old.rend(); ++fleet)
    before.merge(facts_by_host(**fleet));
  Changes changes;
  for (const auto& [host, facts] : facts_by_host(now)) {
    const auto known = before.find(host);
    if (known != before.end()) {
      add_changes(known->second.shared, facts.shared, host, changes);
      add_changes(known->second.own, facts.own, host, changes);
    } else if (!usual.shared.empty()) {
      add_changes(usual.shared, facts.shared, host, changes);
    }
  }
  std::vector<Difference> all;
  for (auto& [change, hosts] : changes) {
    std::ranges::sort(hosts, is_naturally_before);
    all.push_back({change[0], change[1], change[2], std::move(hosts)});
  }
  std::ranges::stable_sort(all, std::greater(),
                           [](const Difference& one) { return one.hosts.size(); });
  std::ranges::move(differences_of_runs(*old.back(), now), std::back_inserter(all));
  return all;
}

}  // namespace shakedown
