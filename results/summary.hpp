#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "results/records.hpp"

namespace shakedown {

inline constexpr int exit_passed = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;
inline constexpr int exit_incomplete = 3;

/// One metric of one case, across like devices or like links.
struct SummaryRow {
  std::string run;
  std::string backend;
  std::string benchmark;
  std::string params;
  std::string metric;
  std::string unit;
  Better better = Better::none;
  std::string device_name;
  std::string link;
  Count count = 0;  ///< of ranks whose result was verified
  double min = no_value;
  double median = no_value;
  double max = no_value;
  double spread = no_value;  ///< (max - min) / median
  int worst_rank = -1;
  std::string worst_host;
  int worst_device = -1;
  std::string worst_peer_host;
  int worst_peer_device = -1;

  static void fields(auto& self, auto&& visit) {
    visit("run", self.run);
    visit("backend", self.backend);
    visit("benchmark", self.benchmark);
    visit("params", self.params);
    visit("metric", self.metric);
    visit("unit", self.unit);
    visit("better", self.better);
    visit("device_name", self.device_name);
    visit("link", self.link);
    visit("count", self.count);
    visit("min", self.min);
    visit("median", self.median);
    visit("max", self.max);
    visit("spread", self.spread);
    visit("worst_rank", self.worst_rank);
    visit("worst_host", self.worst_host);
    visit("worst_device", self.worst_device);
    visit("worst_peer_host", self.worst_peer_host);
    visit("worst_peer_device", self.worst_peer_device);
  }
};

/// Without the NICs or the transport: a node that fell back to a slower one must stay among its
/// peers.
std::string_view kind_of_link(const Measurement& row);

/// Also sets the value and the statistics that follow from them.
void set_samples(Measurement& row, std::vector<double> samples);

std::vector<SummaryRow> summarise_case(const CaseRecord& finished);

/// Counts what passed, failed and is still due. The exit code follows from this alone.
class Tally : public ResultSink {
 public:
  void add_run(const RunRecord& run) override;
  void add_case(const CaseRecord& finished) override;

  /// Of results: one case on one rank is one, however many metrics it has.
  Count count(Status status) const;
  Count failures() const;
  /// The cases that were planned and have no result, in order.
  std::vector<PlanRow> missing() const;
  bool is_empty() const { return counts_.empty(); }
  bool is_complete() const { return due_.empty(); }
  bool is_due(const std::string& run, int step) const { return due_.contains({run, step}); }

  /// 1 for any failure, or if a rank had no usable device while something ran; else 3 if a case is
  /// missing or nothing was verified; else 0.
  int exit_code() const;

 private:
  std::map<std::pair<std::string, int>, PlanRow> due_;
  std::map<Status, Count> counts_;
  bool lacks_a_device_ = false;
};

}  // namespace shakedown
