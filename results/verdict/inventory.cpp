#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/text.hpp"
#include "results/text_table.hpp"
#include "results/verdict/checks.hpp"
#include "results/verdict/wording.hpp"

namespace shakedown {
namespace {

/// A fact that like nodes should agree on.
struct Shared {
  std::string_view component;  ///< the start of it
  std::string_view name;
  std::string_view in_words;
  bool fails_if_lower = false;
};

constexpr auto shared = std::to_array<Shared>({
    {"gpu", "nvlinks_up", "count of working NVLinks", true},
    {"gpu", "xgmi_links_up", "count of working xGMI links", true},
    {"gpu", "vbios", "VBIOS"},
    {"gpu", "power_limit", "power limit"},
    {"gpu", "max_clock", "highest clock"},
    {"gpu", "ecc", "ECC"},
    {"gpu", "mig", "MIG"},
    {"gpu", "compute_partition", "compute partition"},
    {"gpu", "memory_partition", "memory partition"},
    {"nic", "rate", "rate", true},
    {"nic", "state", "state"},
    {"nic", "firmware", "firmware"},
    {"nic", "driver_version", "driver"},
    {"nic", "mtu", "MTU"},
    {"host", "bios", "BIOS"},
    {"host", "microcode", "microcode"},
    {"host", "governor", "CPU governor"},

    {"rank", "driver", "GPU driver"},
    {"rank", "runtime", "GPU runtime"},
    {"rank", "os", "kernel"},
    {"rank", "cpu_model", "processor"},
});

bool is_port(std::string_view component) {
  return component.find(" port ") != std::string_view::npos;
}

void add(Dossier& dossier, Severity severity, Spot at, std::string_view name, std::string reason,
         double value = no_value, double expected = no_value) {
  dossier.symptoms.push_back({severity,
                              subject_at(at),
                              severity == Severity::fail ? Evidence::hardware : Evidence::inventory,
                              at,
                              {},
                              "",
                              "",
                              std::string(name),
                              value,
                              expected,
                              std::move(reason)});
}

/// Of values that are equally common, the greater number, or a port that is up.
std::string_view most_common(const std::map<std::string_view, Count>& counts) {
  const auto weight = [](const auto& entry) {
    return std::tuple(entry.second, entry.first == "active",
                      leading_number(entry.first).value_or(0), entry.first);
  };
  return std::ranges::max_element(counts, {}, weight)->first;
}

void compare_with_peers(const Fleet& fleet, const FactTable& facts, const Shared& rule,
                        std::string_view component, const FactTable::Values& values,
                        const std::vector<bool>& short_of_ports, Dossier& dossier) {
  std::map<std::string_view, std::map<std::string_view, Count>> by_model;
  for (const auto& [at, value] : values) ++by_model[model_at(fleet, at)][value];
  std::map<std::string_view, std::string_view> usual_of;
  for (const auto& [model, counts] : by_model) {
    // No GPU has more links than it was built with.
    const auto number = [](const auto& entry) { return leading_number(entry.first).value_or(0); };
    usual_of[model] = rule.fails_if_lower && component == "gpu"
                          ? std::ranges::max_element(counts, {}, number)->first
                          : most_common(counts);
  }
  const bool is_nic = component.starts_with("nic");
  for (const auto& [at, value] : values) {
    const std::string_view usual = usual_of[model_at(fleet, at)];
    if (value == usual) continue;
    const double own = leading_number(value).value_or(no_value);
    const double expected = leading_number(usual).value_or(no_value);
    // The rate of a port that is down means nothing, and a plain interface may carry no job.
    const std::string_view state = facts.text(at, component, "state");
    if (rule.name == "rate" && !state.empty() && state != "active" && state != "up") continue;
    const bool is_worse =
        (rule.fails_if_lower && own < expected) || (rule.name == "state" && usual == "active");
    add(dossier,
        is_worse && (!is_nic || (is_port(component) && short_of_ports[at.host])) ? Severity::fail
                                                                                 : Severity::warn,
        at, rule.name,
        fmt::format("{} {} is {}, peers {}",
                    is_nic ? fmt::format("{}'s", component.substr(component.find(' ') + 1)) : "its",
                    rule.in_words, value, usual),
        own, expected);
  }
}

/// Of equally common numbers, the greater.
template <typename Number>
Number most_common_number(const std::map<Number, Count>& counts) {
  return std::ranges::max_element(
             counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); })
      ->first;
}

/// Gives the nodes whose working ports carry less in all than their peers'. Names may differ.
std::vector<bool> compare_ports(const Fleet& fleet, const FactTable& facts, Dossier& dossier) {
  std::map<int, std::pair<double, Count>>
      of_host;  // the rate, and the ports whether they work or not
  for (const auto& [key, values] : facts.all()) {
    const auto& [name, component] = key;
    if ((component != "host" || name == "gpus") && !component.starts_with("nic")) continue;
    for (const auto& [at, value] : values) {
      auto& [rate, ports] = of_host[at.host];
      if (!is_port(component)) continue;
      const std::string_view state = facts.text(at, component, "state");
      if (name != (state.empty() ? "rate" : "state")) continue;
      ++ports;
      if (state.empty() || state == "active")
        rate += facts.number(at, component, "rate").value_or(1);
    }
  }
  std::map<std::string_view, std::map<std::pair<double, Count>, Count>> by_model;
  for (const auto& [host, own] : of_host) ++by_model[model_at(fleet, {host})][own];
  std::vector<bool> is_short(fleet.hosts.size());
  for (const auto& [host, own] : of_host) {
    const auto [rate, ports] = most_common_number(by_model[model_at(fleet, {host})]);
    is_short[host] = own.first < rate;
    if (is_short[host] && own.second < ports) {
      add(dossier, Severity::fail, {host}, "ports",
          fmt::format("it has {}, peers {}", counted(own.second, "fabric port"), ports),
          static_cast<double>(own.second), static_cast<double>(ports));
    }
  }
  return is_short;
}

void count_gpus(const Fleet& fleet, const FactTable& facts, Dossier& dossier) {
  std::vector<Count> gpus(fleet.hosts.size());
  std::map<std::string_view, std::map<Count, Count>> by_model;
  for (int host = 0; host < std::ssize(gpus); ++host) {
    const auto is_gpu = [](const FleetDevice& device) { return device.backend != "cpu"; };
    const auto seen = static_cast<Count>(std::ranges::count_if(devices_on(fleet, host), is_gpu));
    if (seen == 0) continue;
    gpus[host] = parse_count(facts.text({host}, "host", "gpus")).value_or(seen);
    ++by_model[model_at(fleet, {host})][gpus[host]];
    if (seen < gpus[host]) {
      dossier.gaps.push_back(
          {"",
           {host},
           true,
           fmt::format("only {} of the node's {} GPUs were tested", seen, gpus[host])});
    }
  }
  for (int host = 0; host < std::ssize(gpus); ++host) {
    if (gpus[host] == 0) continue;
    std::map<Count, Count>& counts = by_model[model_at(fleet, {host})];
    const Count usual = most_common_number(counts);
    const Count most = counts.rbegin()->first;
    if (gpus[host] == usual && most % usual != 0 && counts.rbegin()->second * 4 >= counts[usual])
      dossier.gaps.push_back(
          {"",
           {host},
           true,
           fmt::format(
               "most nodes have {} GPUs, and some {}; if they are built so, test each kind apart",
               usual, most)});
    if (gpus[host] >= usual) continue;
    // Many nodes with half as many are more likely built so than broken alike.
    const Count alike = counts[gpus[host]];
    const bool is_another_build = alike > 2 && 3 * alike > counts[usual] && usual % gpus[host] == 0;
    add(dossier, is_another_build ? Severity::warn : Severity::fail, {host}, "gpus",
        fmt::format("it has {}, peers {}", counted(gpus[host], "GPU"), usual),
        static_cast<double>(gpus[host]), static_cast<double>(usual));
  }
}

/// Each link reads "0000:17:00.0 gen 5 x8 of gen 5 x16".
void check_switch_links(Spot at, std::string_view links, Dossier& dossier) {
  std::vector<double> widths;
  for (Count x = links.find(" x"); x != std::string_view::npos; x = links.find(" x", x + 1)) {
    const std::string_view rest = links.substr(x + 2);
    widths.push_back(parse_real(rest.substr(0, rest.find_first_not_of("0123456789"))).value_or(0));
  }
  for (Count i = 0; i + 1 < widths.size(); i += 2) {
    if (widths[i] <= 0 || widths[i] >= widths[i + 1]) continue;
    add(dossier, Severity::fail, at, "pcie_switch_links",
        fmt::format("a PCIe switch's link is x{:.0f} of x{:.0f} ({})", widths[i], widths[i + 1],
                    links),
        widths[i], widths[i + 1]);
  }
}

void check_alone(const FactTable& facts, const FactTable::Key& key, Spot at, std::string_view value,
                 Dossier& dossier) {
  const auto& [name, component] = key;
  if (name == "remap_failed" && value == "yes")
    add(dossier, Severity::fail, at, name, "a row of its memory could not be remapped");
  if (name == "remap_pending" && value == "yes")
    add(dossier, Severity::warn, at, name, "a remapping of its memory waits for a reset");
  if (name == "nvlinks_up") {
    const double all = facts.number(at, component, "nvlinks").value_or(0);
    if (leading_number(value).value_or(all) < all)
      add(dossier, Severity::warn, at, name,
          fmt::format("{} of its {} NVLinks are up", value, all));
  }
  if (name == "problem") {
    // Such as a container that may not open it.
    const bool may_be_harmless = value.starts_with("NVML cannot open");
    add(dossier, may_be_harmless ? Severity::warn : Severity::fail, at, name, std::string(value));
  }
  const bool carries_jobs = is_port(component) && facts.text(at, component, "state") == "active";
  if (name == "pcie_switch_links" && (component == "gpu" || carries_jobs))
    check_switch_links(at, value, dossier);
  if (!carries_jobs || (name != "pcie_width" && name != "pcie_generation")) return;
  const bool is_width = name == "pcie_width";
  const double found = leading_number(value).value_or(0);
  const double rated =
      facts.number(at, component, is_width ? "pcie_max_width" : "pcie_max_generation").value_or(0);
  if (found <= 0 || found >= rated) return;
  add(dossier, Severity::fail, at, name,
      fmt::format("the PCIe link of {0} is {1}{2:.0f} of {1}{3:.0f}",
                  component.substr(component.find(' ') + 1), is_width ? "x" : "gen ", found, rated),
      found, rated);
}

}  // namespace

void check_inventory(const Fleet& fleet, const FactTable& facts, Dossier& dossier) {
  count_gpus(fleet, facts, dossier);
  const std::vector<bool> short_of_ports = compare_ports(fleet, facts, dossier);
  for (const auto& [key, values] : facts.all()) {
    for (const auto& [at, value] : values) check_alone(facts, key, at, value, dossier);
    for (const Shared& rule : shared) {
      if (key.first == rule.name && key.second.starts_with(rule.component))
        compare_with_peers(fleet, facts, rule, key.second, values, short_of_ports, dossier);
    }
  }
}

}  // namespace shakedown
