#pragma once

#include <compare>
#include <string>
#include <unordered_map>
#include <vector>

#include "results/records.hpp"

// A whole results file in memory, with like beside like. A measurement takes 64 bytes.
namespace shakedown {

/// A device, or a node if `device` is -1, or nothing if `host` is -1 too.
struct Spot {
  int host = -1;  ///< in Fleet::hosts
  int device = -1;

  auto operator<=>(const Spot&) const = default;
};

/// One measurement that was verified.
struct Observation {
  Spot at;
  Spot peer;
  int run = 0;  ///< in Fleet::runs
  int attempt = 0;
  int link = 0;  ///< in Fleet::texts
  double value = no_value;
  double min = no_value;
  double max = no_value;
  double error = 0;  ///< the standard error of `value`; 0 where that is not known
};

/// One metric of one case, on one model of device and one kind of link.
struct Category {
  std::string backend;
  std::string benchmark;
  std::string params;
  std::string metric;
  std::string unit;
  Better better = Better::none;
  Scope scope = Scope::device;
  std::string model;      ///< `device_name`; "A to B" for a link between two models
  std::string link_kind;  ///< intra-node, inter-node, or empty

  auto operator<=>(const Category&) const = default;
};

struct Population {
  Category kind;
  bool is_main = false;  ///< the first metric of its case
  /// By place and peer, and then from the earliest.
  std::vector<Observation> observations;
};

/// One measurement that was not verified.
struct Incident {
  Spot at;
  Spot peer;
  int run = 0;
  int attempt = 0;
  int message = 0;  ///< in Fleet::texts
};

struct Incidents {
  Category kind;
  Status status = Status::error;
  std::vector<Incident> all;
};

/// A device that some run had.
struct FleetDevice {
  Spot at;
  std::string backend;
  std::string model;
};

struct Fleet {
  std::vector<RunRecord> runs;       ///< from the earliest; those of one second in the file's order
  std::vector<std::string> hosts;    ///< in natural order
  std::vector<std::string> texts;    ///< the first is empty
  std::vector<FleetDevice> devices;  ///< by place and back end
  std::vector<Population> populations;  ///< in the file's order
  /// Failures and skips. A rank that has no row of a case that it was due to run, and that others
  /// finished, is here as an error.
  std::vector<Incidents> incidents;
  std::vector<PlanRow> unfinished;  ///< cases that were due and have no result
  std::vector<std::pair<Spot, int>> xids;

  /// -1 if there is none of that name.
  int host_named(const std::string& name) const;
  /// Empty for -1.
  const std::string& name_of_host(int host) const;
};

/// What is known of one device, node or direction of a link in a population. Its latest
/// measurement and the retests of that one count; anything earlier is history.
struct Standing {
  const Observation* best;   ///< the better of the last two that count
  const Observation* first;  ///< of those that count
  const Observation* last;
  const Observation* worst;  ///< of all

  bool was_retested() const { return last != first; }
};

/// By place and peer.
std::vector<Standing> standings_of(const Population& population);

/// How much worse `value` is than `reference`, in their unit; negative if it is better.
inline double worse_by(Better better, double value, double reference) {
  return better == Better::higher ? reference - value : value - reference;
}

/// For each population, whether it is a speed to be judged. It is not if it has no better side, is
/// an error counter, or only says again what its case's main metric says, as `time` does.
std::vector<bool> speeds_of(const Fleet& fleet);

class FleetBuilder : public ResultSink {
 public:
  FleetBuilder();
  void add_run(const RunRecord& run) override;
  void add_case(const CaseRecord& finished) override;
  Fleet finish() &&;

 private:
  Spot spot_of(const std::string& host, int device);
  int text_index(const std::string& text);
  void add_device(Spot at, const std::string& backend, const std::string& model);
  void add_observation(const Measurement& row, int run, bool is_first);
  void add_incident(const Measurement& row, int run);
  void add_absentees(const CaseRecord& finished, int run);
  void add_counters(const CaseRecord& finished, int run);
  std::string model_of(const Measurement& row);
  void set_key(const Measurement& row, const std::string& model);

  Fleet fleet_;
  std::unordered_map<std::string, int> runs_, hosts_, texts_, devices_, populations_, incidents_;
  std::vector<std::vector<bool>> finished_;  // for each run, by the rows of its plan
  std::string key_;
};

/// Reads results files, and their journals, as one. Throws InputError.
Fleet read_fleet(const std::vector<std::string>& paths);

/// What whoever started the runs knows of a node, and no run could record. Each is kept as a fact
/// in the inventory, with the reason as its value, so that the file alone gives the same verdict.
namespace note {
inline constexpr const char* component = "acceptance";
inline constexpr const char* lost = "lost";          ///< it died or hung: a failure
inline constexpr const char* untested = "untested";  ///< it cannot pass
inline constexpr const char* partner = "partner";    ///< it serves as a peer, and is not judged
}  // namespace note

}  // namespace shakedown
