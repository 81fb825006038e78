#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/base/random.hpp"
#include "results/records.hpp"

// Records made-up figures as a real run would record measured ones.
namespace shakedown::cli::demo {

/// Nodes count from 1, as their names do.
struct Gpu {
  int node = 0;
  int device = -1;

  bool operator==(const Gpu&) const = default;
};

std::string host_of(int node);

/// Metrics and their values before noise, the main one first.
using Figures = std::vector<std::pair<std::string, double>>;

class Run {
 public:
  /// `like` gives each rank all but its place.
  Run(RunInfo info, int attempt, const RankInfo& like, std::vector<Gpu> gpus);

  const std::vector<Gpu>& gpus() const { return gpus_; }
  RunRecord& record() { return record_; }
  const std::vector<CaseRecord>& cases() const { return cases_; }

  void add_facts(Gpu about, const std::string& component,
                 const std::vector<std::pair<std::string, std::string>>& facts);

  /// What follows is added to this case.
  void begin(const std::string& benchmark, const std::string& params);
  /// A device of -1 stands for its node, and a node of 0 for the job.
  void add(Gpu gpu, const Figures& figures);
  void add_link(Gpu from, Gpu to, const std::string& link, const Figures& figures);
  void add_wrong_result(Gpu gpu, const std::string& message);
  void add_trace(Gpu gpu, Trace trace);
  CaseRecord& current() { return cases_.back(); }

  /// A whole case, with these figures on each device.
  void on_each(const std::string& benchmark, const std::string& params,
               const std::function<Figures(Gpu)>& figures_of);

  /// About 1, and never the same twice.
  double jitter(double deviation);

 private:
  int rank_of(Gpu gpu) const;
  Measurement row_of(Gpu gpu, const Metric& metric) const;
  void add_rows(Gpu gpu, const Figures& figures, const std::function<void(Measurement&)>& amend);

  RunRecord record_;
  int attempt_;
  std::vector<Gpu> gpus_;  // by rank, in order
  std::vector<CaseRecord> cases_;
  const Benchmark* benchmark_ = nullptr;
  Random random_;
  Count draws_ = 0;
};

/// About 1: what sets one healthy part apart from its like, every night alike.
double character(Gpu gpu, std::string_view trait, double deviation);

}  // namespace shakedown::cli::demo
