#include "results/verdict/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/enum_names.hpp"
#include "core/base/shell.hpp"
#include "core/base/text.hpp"
#include "results/conditions.hpp"
#include "results/export.hpp"
#include "results/text_file.hpp"
#include "results/verdict/facts.hpp"
#include "results/verdict/robust.hpp"

namespace shakedown {
namespace {

struct Papers {
  std::string findings;
  std::string inventory = "device,component,name,value\n";
  std::string readings =
      "backend,benchmark,params,metric,unit,device,peer_host,peer_device,attempt,value,peers_"
      "median,peers\n";
  std::string errors = "benchmark,params,device,counter,new_errors\n";
  std::vector<std::string> commands;
};

std::string index_text(int index) { return index < 0 ? "" : std::to_string(index); }

/// Whatever the host is called, its folder lies inside ours and is its alone.
std::string folder_name(const std::string& host) {
  std::string name;
  for (const char letter : host) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' ||
                          ((letter == '.' || letter == '-') && !name.empty());
    name += is_plain ? std::string(1, letter)
                     : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return name;
}

void add_readings(const Population& population, const Fleet& fleet, std::map<int, Papers>& papers) {
  const Category& kind = population.kind;
  std::vector<double> values;
  for (const Standing& one : standings_of(population)) values.push_back(one.first->value);
  const double median = better_median(values, kind.better);
  const std::string of_case = csv_text(kind.benchmark) + "," + csv_text(kind.params);
  for (const Observation& one : population.observations) {
    const auto own = papers.find(one.at.host);
    if (own == papers.end()) continue;
    if (is_error_counter(kind.metric)) {
      own->second.errors +=
          fmt::format("{},{},{},{}\n", of_case, index_text(one.at.device), kind.metric, one.value);
      continue;
    }
    own->second.readings +=
        fmt::format("{},{},{},{},{},{},{},{},{},{},{}\n", csv_text(kind.backend), of_case,
                    csv_text(kind.metric), csv_text(kind.unit), index_text(one.at.device),
                    csv_text(fleet.name_of_host(one.peer.host)), index_text(one.peer.device),
                    one.attempt, one.value, median, values.size());
  }
}

void add_inventory(const Fleet& fleet, std::map<int, Papers>& papers) {
  std::set<std::pair<int, std::string>> listed;
  const auto add = [&](const std::string& host, int device, const std::string& component,
                       const std::string& name, const std::string& value) {
    const auto own = papers.find(fleet.host_named(host));
    if (own == papers.end() || value.empty() || component == note::component) return;
    const std::string line = fmt::format("{},{},{},{}\n", index_text(device), csv_text(component),
                                         csv_text(name), csv_text(value));
    if (listed.emplace(own->first, line).second) own->second.inventory += line;
  };
  for (const RunRecord& run : fleet.runs) {
    for (const RankInfo& rank : run.ranks) {
      add(rank.host, rank.device, rank.backend, "model", rank.device_name);
      add(rank.host, rank.device, rank.backend, "uuid", rank.uuid);
      add(rank.host, rank.device, rank.backend, "pci_address", rank.pci_address);
      add(rank.host, rank.device, rank.backend, "driver", rank.driver);
    }
    for (const InventoryRow& row : run.inventory)
      add(row.host, row.device, row.component, row.name, row.value);
  }
}

/// Finds how each case was run.
class Repeater {
 public:
  Repeater(const Fleet& fleet, const Verdict& verdict, const std::vector<std::string>& options)
      : fleet_(fleet), options_(options) {
    for (const RunRecord& run : fleet.runs) {
      for (const PlanRow& row : run.plan)
        runs_.emplace(std::pair(row.benchmark, row.params), std::pair(&run, &row));
    }
    for (const Population& one : fleet.populations) {
      if (one.kind.scope == Scope::link && one.kind.link_kind == "inter-node")
        across_nodes_.insert(one.kind.benchmark);
    }
    const std::vector<std::string> good = verdict.hosts_that(Ruling::pass, fleet);
    partner_ = good.empty() ? "A-GOOD-NODE" : good.front();
  }

  std::string command(const Symptom& symptom, int host) const {
    const auto [first, last] = runs_.equal_range({symptom.benchmark, symptom.params});
    const std::string& name = fleet_.hosts[host];
    const auto ranks_on_host = [&](const auto& entry) {
      return std::ranges::count(entry.second.first->ranks, name, &RankInfo::host);
    };
    const auto found =
        std::find_if(first, last, [&](const auto& entry) { return ranks_on_host(entry) > 0; });
    if (found == last) return symptom.benchmark.empty() ? "shakedown info" : "";
    const auto [run, planned] = found->second;
    std::vector<std::string> words;
    const auto ranks = ranks_on_host(*found);
    if (across_nodes_.contains(symptom.benchmark) || std::ssize(run->ranks) > ranks) {
      words = {"mpirun",
               "--bind-to",
               "none",
               "--host",
               fmt::format("{0}:{2},{1}:{2}", name, partner_, ranks),
               "-n",
               std::to_string(2 * ranks)};
    } else if (symptom.params.find("group=node") != std::string::npos) {
      words = {"mpirun", "--bind-to", "none", "-n", std::to_string(ranks)};
    }
    words.insert(words.end(), {"shakedown", "run", symptom.benchmark, "--backend", planned->backend,
                               "--seed", std::to_string(run->info.seed)});
    const Params params = Params::decode(symptom.params);
    for (const auto& [key, value] : params.values()) {
      // These two are added by the plan, and cannot be set.
      if (key != "part" && key != "input")
        words.insert(words.end(), {"--set", fmt::format("{}={}", key, value)});
    }
    words.insert(words.end(), options_.begin(), options_.end());
    return shell_words(words);
  }

 private:
  const Fleet& fleet_;
  const std::vector<std::string>& options_;
  std::multimap<std::pair<std::string, std::string>, std::pair<const RunRecord*, const PlanRow*>>
      runs_;
  std::set<std::string> across_nodes_;
  std::string partner_;
};

void add_findings(const Verdict& verdict, const Fleet& fleet, const Repeater& repeater,
                  std::map<int, Papers>& papers) {
  constexpr Count most_commands = 5;
  for (const auto& [lead, symptoms] : verdict.findings) {
    const auto own = papers.find(lead.at.host);
    if (own == papers.end()) continue;
    own->second.findings += fmt::format("{}: {}\n", name_of(lead.severity), printable(lead.reason));
    std::vector<std::string>& commands = own->second.commands;
    for (const Symptom& one : symptoms) {
      const std::string of_case =
          one.benchmark.empty() ? "" : fmt::format(" [{} {}]", one.benchmark, one.params);
      own->second.findings +=
          "  " + printable(name_of_subject(one, fleet) + ": " + one.reason + of_case) + "\n";
      if (one.severity != Severity::fail || commands.size() == most_commands) continue;
      const std::string command = repeater.command(one, lead.at.host);
      if (!command.empty() && std::ranges::count(commands, command) == 0)
        commands.push_back(command);
    }
  }
}

}  // namespace

void write_evidence(const std::string& folder, const Verdict& verdict, const Fleet& fleet,
                    const std::vector<std::string>& run_options) {
  std::map<int, Papers> papers;
  for (int host = 0; host < std::ssize(verdict.hosts); ++host) {
    if (verdict.hosts[host] == Ruling::fail) papers[host];
  }
  if (papers.empty()) return;
  add_findings(verdict, fleet, Repeater(fleet, verdict, run_options), papers);
  add_inventory(fleet, papers);
  for (const Population& population : fleet.populations) add_readings(population, fleet, papers);
  for (const auto& [host, own] : papers) {
    const std::string place = folder + "/" + folder_name(fleet.hosts[host]);
    make_folder(place);
    write_text(place + "/findings.txt", own.findings);
    write_text(place + "/inventory.csv", own.inventory);
    write_text(place + "/readings.csv", own.readings);
    write_text(place + "/errors.csv", own.errors);
    write_text(
        place + "/repeat.sh",
        fmt::format(
            "#!/bin/sh\n# Run this on {} while it is idle, and compare with readings.csv.\n{}\n",
            printable(fleet.hosts[host]), join(own.commands, "\n")));
  }
}

}  // namespace shakedown
