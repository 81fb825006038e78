#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "results/rules/target.hpp"
#include "results/verdict/finding.hpp"

namespace shakedown {

/// What results hold of a target.
struct Match {
  Metric metric;
  bool is_of_the_job = false;    ///< its case has no host
  std::vector<int> populations;  ///< in Fleet::populations, of its models and back ends
};

/// A fleet, indexed so that thousands of targets find their measurements quickly.
class Catalogue {
 public:
  explicit Catalogue(const Fleet& fleet);

  /// Throws InputError for a name that neither shakedown nor the fleet has.
  Match find(const Target& target) const;
  /// The failures and skips of a target's case.
  std::vector<const Incidents*> incidents_of(const Target& target) const;

  bool is_partner(int host) const { return host >= 0 && partners_[host]; }
  /// Whether a measurement is of the processor of a node whose GPUs were tested too.
  bool is_beside_gpus(const Category& kind, int host) const {
    return host >= 0 && has_gpus_[host] && kind.scope == Scope::device && kind.backend == "cpu";
  }
  /// For each host, whether the target's pattern has it.
  const std::vector<bool>& hosts_of(const Target& target);
  /// Whether the target is meant for this measurement. One that names neither a back end nor a
  /// model is meant for the GPUs of a node that has any, and not for its processor.
  bool is_meant(const Target& target, const Category& kind, int host) const;
  /// By place. A node whose results name no device stands for one.
  const std::vector<FleetDevice>& devices() const { return devices_; }
  /// Those that a target is meant for, less those of partners.
  const std::vector<const FleetDevice*>& devices_of(const Target& target);

  /// Warns of a host pattern or a model that seems to be misspelt, once for each.
  void warn_of_slips(const Target& target, Evidence evidence, Dossier& dossier);

 private:
  /// All of one benchmark.
  struct Shelf {
    std::vector<int> populations;
    std::map<std::string, std::vector<int>> by_params;
    std::map<std::string, Metric> metrics;
    std::string main_metric;
    std::map<std::string, std::set<std::string>, std::less<>> values;  // by parameter
  };

  void shelve(const Category& kind);
  void add_nodes_without_devices();
  const Shelf& shelf_of(const std::string& benchmark) const;

  Metric metric_of(const CasePattern& pattern) const;
  void check_params(const CasePattern& pattern) const;
  void check_kinds(const Target& target) const;
  std::vector<int> populations_of(const CasePattern& pattern, bool has_all_params) const;

  const Fleet& fleet_;
  std::map<std::string, Shelf> shelves_;
  std::vector<Params> params_;  // of each population
  std::vector<FleetDevice> devices_;
  std::set<std::string> backends_, models_, link_kinds_;  // in lower case
  std::vector<bool> partners_, has_gpus_;
  std::map<std::string, std::vector<bool>> hosts_;
  std::map<std::vector<std::string>, std::vector<const FleetDevice*>> reached_;
  std::set<std::string> hosts_checked_, models_checked_;
};

}  // namespace shakedown
