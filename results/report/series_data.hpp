#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "results/report/timeline.hpp"
#include "results/verdict/finding.hpp"

namespace shakedown::report {

/// Collects the sensors over the whole test, and all the series of each case that has some of its
/// own, as a burn does. Its memory does not grow with their length.
class SeriesCharts : public ResultSink {
 public:
  void add_run(const RunRecord& run) override;
  void add_case(const CaseRecord& finished) override;

  /// For each chart: the spread of its devices over time, and the few that stand out.
  std::string json(const Fleet& fleet, const Verdict& verdict);

 private:
  struct Track {
    Timeline timeline;
    double run_start = 0;
    double origin = 0;  ///< the moment that its chart calls 0
  };
  struct Chart {
    std::string benchmark;  ///< empty for the whole test
    std::string params;
    bool is_retest = false;
    std::string name;
    std::string unit;
    std::string backend;
    std::string model;

    auto operator<=>(const Chart&) const = default;
  };
  using Device = std::pair<std::string, int>;
  using Tracks = std::map<Device, Track>;

  static std::string chart_json(const Chart& chart, Tracks& tracks, const Fleet& fleet,
                                const std::set<Spot>& suspects);

  // In seconds since 1970.
  std::unordered_map<std::string, double> start_of_run_, first_start_of_host_;
  std::map<Chart, Tracks> charts_;
  bool has_sensors_elsewhere_ = false;  // than in the cases that have charts of their own
};

}  // namespace shakedown::report
