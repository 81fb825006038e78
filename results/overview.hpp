#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "results/conditions.hpp"
#include "results/fleet.hpp"
#include "results/scaling.hpp"
#include "results/summary.hpp"
#include "results/text_table.hpp"

namespace shakedown {

/// "wrong: n017 device 3 (rank 11): level1.gemm n=4096: c[5] is ..."
std::string describe_failure(const Measurement& failure);

/// What `show` prints: each metric across ranks, then every skip, gap and failure. Like devices of
/// several runs are taken together.
class Overview : public ResultSink {
 public:
  /// The table after a run leaves out telemetry, and `time`, which says the same as the main
  /// metric.
  explicit Overview(bool in_full) : in_full_(in_full) {}

  void add_run(const RunRecord& run) override;
  void add_case(const CaseRecord& finished) override;
  /// After the last case.
  std::string text(const Painter& paint);

 private:
  struct Skips {
    std::set<std::string> cases;
    std::set<std::pair<std::string, int>> places;
  };

  void add_row(SummaryRow row);
  void add_warning(const std::string& warning);
  void finish_fleet();
  std::string heading() const;
  std::string skips_text() const;
  std::string closing_line(const Painter& paint) const;

  bool in_full_;
  Tally tally_;
  Conditions conditions_;
  ScalingStudy scaling_;
  /// Has every case of several runs, but of one run only the applications: it takes memory.
  std::optional<FleetBuilder> fleet_{std::in_place};
  std::vector<RunInfo> runs_;
  std::set<std::string> hosts_;
  std::set<std::pair<std::string, int>> places_;
  std::string applications_;
  std::string matrices_;
  std::vector<std::string> warnings_;
  std::set<std::string> known_warnings_;
  std::vector<std::vector<SummaryRow>> sections_;  // one for each benchmark and kind of device
  std::map<std::string, Count> section_of_;
  std::map<std::pair<std::string, std::string>, Skips> skips_;  // by benchmark and reason
  std::vector<std::string> failures_;
  Count ranks_ = 0;
};

}  // namespace shakedown
