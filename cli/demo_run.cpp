#include "cli/demo_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/telemetry/monitor.hpp"
#include "results/conditions.hpp"
#include "results/summary.hpp"

namespace shakedown::cli::demo {
namespace {

constexpr Count samples_of_a_speed = 3;
constexpr double noise_between_runs = 0.002;
constexpr double noise_between_samples = 0.001;

/// The sum of three even numbers is nearly normal, and has no tail to be taken for a fault.
double bell(const Random& random, Count index) {
  return random.centered<double>(3 * index) + random.centered<double>(3 * index + 1) +
         random.centered<double>(3 * index + 2);
}

const Metric& metric_of(const Benchmark& benchmark, const std::string& name) {
  return is_telemetry(name) ? *std::ranges::find(telemetry_metrics(), name, &Metric::name)
                            : benchmark.metric(name);
}

}  // namespace

std::string host_of(int node) { return fmt::format("n{:03}", node); }

double character(Gpu gpu, std::string_view trait, double deviation) {
  return 1 + deviation * bell(Random(gpu.node, trait), gpu.device + 1);
}

Run::Run(RunInfo info, int attempt, const RankInfo& like, std::vector<Gpu> gpus)
    : record_{std::move(info)},
      attempt_(attempt),
      gpus_(std::move(gpus)),
      random_(record_.info.seed, record_.info.id) {
  for (const Gpu gpu : gpus_) {
    RankInfo& rank = record_.ranks.emplace_back(like);
    rank.run = record_.info.id;
    rank.rank = static_cast<int>(record_.ranks.size()) - 1;
    rank.host = host_of(gpu.node);
    rank.device = gpu.device;
  }
}

double Run::jitter(double deviation) { return 1 + deviation * bell(random_, draws_++); }

void Run::add_facts(Gpu about, const std::string& component,
                    const std::vector<std::pair<std::string, std::string>>& facts) {
  for (const auto& [name, value] : facts)
    record_.inventory.push_back(
        {record_.info.id, host_of(about.node), about.device, component, name, value});
}

void Run::begin(const std::string& benchmark, const std::string& params) {
  benchmark_ = &find_benchmark(benchmark);
  const int step = static_cast<int>(cases_.size());
  cases_.push_back({record_.info.id, step});
  record_.plan.push_back({record_.info.id, step, record_.ranks.front().backend, benchmark,
                          Params::decode(params).encode(), 0, record_.ranks.back().rank});
}

int Run::rank_of(Gpu gpu) const {
  const auto is_before = [](Gpu a, Gpu b) {
    return a.node != b.node ? a.node < b.node : a.device < b.device;
  };
  return static_cast<int>(std::ranges::lower_bound(gpus_, gpu, is_before) - gpus_.begin());
}

Measurement Run::row_of(Gpu gpu, const Metric& metric) const {
  const PlanRow& planned = record_.plan.back();
  const bool is_job = gpu.node == 0;
  const RankInfo& rank = record_.ranks.at(rank_of(gpu));
  return {.run = planned.run,
          .attempt = attempt_,
          .backend = planned.backend,
          .benchmark = planned.benchmark,
          .params = planned.params,
          .metric = metric.name,
          .unit = metric.unit,
          .better = metric.better,
          .scope = is_job           ? Scope::job
                   : gpu.device < 0 ? Scope::node
                                    : Scope::device,
          .rank = is_job ? -1 : rank.rank,
          .host = is_job ? "" : rank.host,
          .device = gpu.device,
          .device_name = rank.device_name};
}

void Run::add_rows(Gpu gpu, const Figures& figures,
                   const std::function<void(Measurement&)>& amend) {
  const double today = jitter(noise_between_runs);
  for (const auto& [name, value] : figures) {
    Measurement& row =
        current().measurements.emplace_back(row_of(gpu, metric_of(*benchmark_, name)));
    amend(row);
    std::vector<double> samples(is_telemetry(name) ? 1 : samples_of_a_speed, value);
    if (samples.size() > 1) {
      for (double& sample : samples) sample *= today * jitter(noise_between_samples);
    }
    set_samples(row, std::move(samples));
  }
}

void Run::add(Gpu gpu, const Figures& figures) {
  add_rows(gpu, figures, [](Measurement& /*row*/) {});
}

void Run::add_link(Gpu from, Gpu to, const std::string& link, const Figures& figures) {
  const RankInfo& peer = record_.ranks.at(rank_of(to));
  add_rows(from, figures, [&](Measurement& row) {
    row.scope = Scope::link;
    row.peer_rank = peer.rank;
    row.peer_host = peer.host;
    row.peer_device = peer.device;
    row.link = link;
  });
}

void Run::add_wrong_result(Gpu gpu, const std::string& message) {
  Measurement& row = current().measurements.emplace_back(row_of(gpu, benchmark_->metrics.front()));
  row.status = Status::wrong;
  row.message = message;
}

void Run::add_trace(Gpu gpu, Trace trace) {
  current().series.push_back({rank_of(gpu), host_of(gpu.node), gpu.device, std::move(trace)});
}

void Run::on_each(const std::string& benchmark, const std::string& params,
                  const std::function<Figures(Gpu)>& figures_of) {
  begin(benchmark, params);
  for (const Gpu gpu : gpus_) add(gpu, figures_of(gpu));
}

}  // namespace shakedown::cli::demo
