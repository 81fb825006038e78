#include "cli/demo_fleet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/demo_run.hpp"
#include "core/device/modules.hpp"
#include "results/report/report.hpp"
#include "results/scaling.hpp"

namespace shakedown::cli::demo {
namespace {

constexpr int nodes = 64;
constexpr int gpus_per_node = 8;
constexpr int nodes_per_switch = 16;

// The faults.
constexpr Gpu narrow_pcie{17, 3};
constexpr int narrow_since_night = 4;
constexpr Gpu hot{42, 6};
constexpr Gpu wrong{9, 5};
constexpr Gpu bad_nic{33, 2};
constexpr Gpu bad_link_start{5, 4};
constexpr Gpu bad_link_end{51, 4};
constexpr Gpu missing{58, 7};
constexpr int node_with_another_driver = 26;
constexpr Gpu slow_once{12, 1};

constexpr double peak_bandwidth = 3350;
constexpr double peak_flops = 67000;
constexpr Count large_copy = 256 * mebibyte;
constexpr const char* triad = "kernel=triad,n=134217728,precision=fp64";

bool is_narrow(Gpu gpu, int night) { return gpu == narrow_pcie && night >= narrow_since_night; }

/// The hot GPU's cooling gets worse from night to night.
double arithmetic(Gpu gpu, int night) {
  const double decay = 0.14 * night * night / (nights * nights);
  return character(gpu, "arithmetic", 0.007) * character({gpu.node}, "cooling", 0.004) *
         (gpu == hot ? 1 - decay : 1);
}

double memory(Gpu gpu) { return character(gpu, "memory", 0.003); }

Figures of_peak(const char* metric, double value, double peak) {
  return {{metric, value}, {"fraction_of_peak", value / peak}};
}

std::vector<Gpu> gpus_of(int night, const std::vector<int>& only = {}) {
  std::vector<Gpu> gpus;
  for (int node = 1; node <= nodes; ++node) {
    if (!only.empty() && std::ranges::count(only, node) == 0) continue;
    for (int device = 0; device < gpus_per_node; ++device) {
      if (Gpu{node, device} != missing || night < nights) gpus.push_back({node, device});
    }
  }
  return gpus;
}

RunInfo info_of(int night, const char* stage, int minute) {
  return {.id = fmt::format("synthetic-{}-{}", night, stage),
          .label = fmt::format("{} demonstration", synthetic_label),
          .version = std::string(version()),
          .command_line = "shakedown demo",
          .seed = 1,
          .time = fmt::format("2026-03-{:02}T02:{:02}:00Z", night, minute)};
}

RankInfo like_rank(const char* backend, const char* model) {
  return {
      .backend = backend, .device_name = model, .cpu_model = "Synthetic CPU", .os = "Linux 6.8"};
}

Run gpu_run(RunInfo info, int attempt, std::vector<Gpu> gpus) {
  Run run(std::move(info), attempt, like_rank("cuda", "Synthetic GPU"), std::move(gpus));
  for (RankInfo& rank : run.record().ranks) {
    rank.memory_bytes = 80 * gibibyte;
    rank.driver = rank.host == host_of(node_with_another_driver) ? "550.1" : "570.2";
    rank.pci_address = fmt::format("0000:{:02x}:00.0", 24 * (rank.device + 1));
  }
  return run;
}

void add_inventory(Run& run, int night) {
  for (int node = 1; node <= nodes; ++node) {
    run.add_facts({node}, "host",
                  {{"model", "Synthetic server"},
                   {"bios", "2.4"},
                   {"serial", fmt::format("SYNTHETIC-{:03}", node)}});
    for (int rail = 0; rail < gpus_per_node; ++rail) {
      const bool is_bad = Gpu{node, rail} == bad_nic;
      run.add_facts({node}, fmt::format("nic mlx5_{} port 1", rail),
                    {{"state", "active"},
                     {"firmware", "28.39"},
                     {"rate", is_bad ? "200 Gbit/s" : "400 Gbit/s"},
                     {"lanes", is_bad ? "2X NDR" : "4X NDR"}});
    }
  }
  for (const Gpu gpu : run.gpus()) {
    run.add_facts(gpu, "gpu",
                  {{"serial", fmt::format("SYNTHETIC-{:03}-{}", gpu.node, gpu.device)},
                   {"power_limit", "700 W"},
                   {"ecc", "on"},
                   {"nvlinks_up", "18"},
                   {"pcie_max_generation", "5"},
                   {"pcie_max_width", "16"},
                   {"pcie_width", is_narrow(gpu, night) ? "8" : "16"}});
  }
}

void add_stream(Run& run, const char* params, double rate, Gpu disturbed = {}) {
  run.on_each("level0.stream", params, [&](Gpu gpu) {
    return of_peak("bandwidth", rate * memory(gpu) * (gpu == disturbed ? 0.86 : 1), peak_bandwidth);
  });
}

/// Host-to-device is swept from `least` up.
void add_bus(Run& run, int night, Count least) {
  constexpr double start_up_ns = 2500;
  for (const std::string direction : {"h2d", "d2h"}) {
    for (const Count bytes : geometric(direction == "h2d" ? least : large_copy, large_copy, 4)) {
      const auto size = static_cast<double>(bytes);
      const std::string params =
          fmt::format("bytes={},direction={},memory=pinned", bytes, direction);
      run.on_each("level0.bus", params, [&](Gpu gpu) -> Figures {
        const double lanes = is_narrow(gpu, night) ? 8 : 16;
        const double rate = (direction == "h2d" ? 3.46 : 3.42) * lanes;
        return {{"bandwidth", character(gpu, "bus", 0.003) * size / (start_up_ns + size / rate)},
                {"pcie_width", lanes}};
      });
    }
  }
}

/// A kernel that arithmetic limits, at a share of the peak of each precision.
void add_arithmetic(Run& run, int night, const char* benchmark, const char* params, double share) {
  for (const std::string precision : {"fp32", "fp64"}) {
    const double peak = precision == "fp32" ? peak_flops : peak_flops / 2;
    run.on_each(benchmark, fmt::format("precision={},{}", precision, params), [&](Gpu gpu) {
      return of_peak("flops", share * peak * arithmetic(gpu, night), peak);
    });
  }
}

void add_gemm(Run& run, int night) {
  add_arithmetic(run, night, "level1.gemm", "n=16384,transpose=none,variant=vendor", 0.77);
}

void add_memory_tests(Run& run) {
  run.begin("level0.memtest", "bytes=0,fraction=1,pattern=random");
  for (const Gpu gpu : run.gpus()) {
    if (gpu == wrong) {
      run.add_wrong_result(gpu, "3 words differ, all in bit 17, the first at 0x4c81a3200");
    } else {
      run.add(gpu, of_peak("bandwidth", 2870 * memory(gpu), peak_bandwidth));
    }
  }
  for (const Count bytes : geometric(16 * kibibyte, gibibyte, 16)) {
    const double latency = bytes <= 256 * kibibyte ? 0.017 : bytes <= 32 * mebibyte ? 0.14 : 0.33;
    run.on_each("level0.latency", fmt::format("bytes={}", bytes),
                [&](Gpu gpu) -> Figures { return {{"latency", latency / memory(gpu)}}; });
  }
}

/// A kernel that memory limits, at `intensity` operations for each byte.
void add_kernel(Run& run, const char* benchmark, const char* params, double bandwidth,
                double intensity) {
  run.on_each(benchmark, params, [&](Gpu gpu) -> Figures {
    return {{"flops", intensity * bandwidth * memory(gpu)}, {"bandwidth", bandwidth * memory(gpu)}};
  });
}

void add_application(Run& run, double seconds, double transfer, double watts) {
  constexpr double billion_cells = 4096.0 * 4096 * 16 / 1e9;
  run.on_each("level2.hotspot", "n=4096,precision=fp32,steps=16", [&](Gpu gpu) {
    const double time = seconds / memory(gpu);
    Figures figures{{"rate", billion_cells / time},
                    {"setup_time", 0.021},
                    {"compute_time", time},
                    {"energy", watts * time}};
    if (transfer > 0) figures.emplace_back("transfer_time", transfer);
    return figures;
  });
}

void add_links(Run& run) {
  run.begin("level0.peer", "bytes=268435456,direction=out");
  for (const Gpu from : run.gpus()) {
    for (int device = 0; device < gpus_per_node; ++device) {
      const Gpu to{from.node, device};
      if (to != from && to != missing)
        run.add_link(from, to, "intra-node",
                     {{"bandwidth", 372 * character(from, "nvlink", 0.003)}});
    }
  }
  run.begin("parallel.collectives",
            "buffer=device,bytes=1073741824,group=node,op=allreduce,variant=vendor");
  for (int node = 1; node <= nodes; ++node)
    run.add({node}, {{"bandwidth", 468 * character({node}, "nvlink", 0.003)}});

  run.begin("parallel.links", "buffer=device,by=node,bytes=1048576");
  for (const Gpu from : run.gpus()) {
    for (int node = 1; node <= nodes; ++node) {
      const Gpu to{node, from.device};
      if (to == from || to == missing) continue;
      const auto ends_at = [&](Gpu gpu) { return from == gpu || to == gpu; };
      const bool is_near = (from.node - 1) / nodes_per_switch == (node - 1) / nodes_per_switch;
      double bandwidth = is_near ? 48.6 : 44.9;
      if (ends_at(bad_nic)) bandwidth = 24.3;
      if (ends_at(bad_link_start) && ends_at(bad_link_end)) bandwidth = 13.2;
      run.add_link(from, to, fmt::format("inter-node mlx5_{}:1", from.device),
                   {{"bandwidth", bandwidth}});
    }
  }
}

void add_collectives(Run& run) {
  for (const Count bytes : geometric(16 * kibibyte, gibibyte, 4)) {
    const auto size = static_cast<double>(bytes);
    run.begin("parallel.collectives",
              fmt::format("buffer=device,bytes={},group=job,op=allreduce,variant=vendor", bytes));
    run.add({}, {{"bandwidth", 2 * size / (9e4 + 2 * size / 188)}});
  }
}

void add_scaling(Run& run, const char* benchmark, const char* params, double overhead) {
  constexpr double rate_of_one_node = 9000;
  constexpr Count edge = 65536;
  const bool is_weak = Params::decode(params).text("scaling") == "weak";
  ScalingStudy study;
  for (const Count used : geometric(1, nodes / 2, 2)) {
    const auto count = static_cast<double>(used);
    const Count n = is_weak ? std::lround(edge * std::sqrt(count)) : edge;
    run.begin(benchmark,
              fmt::format("n={},nodes={},ranks={},{}", n, used, used * gpus_per_node, params));
    const double loss = 1 + overhead * (is_weak ? std::log2(count) : count - 1);
    run.add({}, {{"flops", rate_of_one_node * count / loss},
                 {"time", 0.4 * loss / (is_weak ? 1 : count)}});
    study.extend(run.current(), false);
  }
}

/// Each GPU warms up, and the hot one goes on until it is slowed down.
void add_burn(Run& run) {
  constexpr int seconds = 300;
  constexpr int interval = 5;
  constexpr double throttles_at = 88;
  run.begin("level0.burn",
            fmt::format("duration={},kernel=gemm,n=16384,precision=fp32,variant=vendor", seconds));
  for (const Gpu gpu : run.gpus()) {
    const double settles_at = gpu == hot ? 112 : 68 * character(gpu, "heat", 0.03);
    std::vector<Trace> traces{
        {"flops", "GFLOP/s"},        {"clock", "MHz"},         {"power", "W"}, {"temperature", "C"},
        {"memory_temperature", "C"}, {"throttle_thermal", "1"}};
    double throttled = 0;
    for (int time = 0; time <= seconds; time += interval) {
      const double unchecked = settles_at - (settles_at - 36) * std::exp(-time / 55.0);
      const double excess = std::max(0.0, unchecked - throttles_at);
      const double pace = (1 - excess / 80) * run.jitter(excess > 0 ? 0.012 : 0.002);
      const double speed = pace * character(gpu, "arithmetic", 0.007);
      const double values[] = {51200 * speed,
                               1755 * speed,
                               688 * pace * character(gpu, "power", 0.006),
                               unchecked - 0.9 * excess,
                               0.8 * (unchecked - 0.9 * excess) + 8,
                               excess > 0 ? 1.0 : 0.0};
      for (Count i = 0; i < traces.size(); ++i) {
        traces[i].times.push_back(time);
        traces[i].values.push_back(std::round(values[i]));
      }
      if (excess > 0) throttled += static_cast<double>(interval) / seconds;
    }
    const auto last = [&](Count trace) { return traces[trace].values.back(); };
    run.add(gpu, {{"flops", last(0)},
                  {"sustained", last(0) / traces[0].values.front()},
                  {"clock", last(1)},
                  {"power", last(2)},
                  {"temperature", last(3)},
                  {"throttled_by_fault", throttled},
                  {"ecc_uncorrected", 0}});
    if (throttled == 0) traces.pop_back();  // a reason that never showed has no trace
    for (Trace& trace : traces) run.add_trace(gpu, std::move(trace));
  }
}

Run main_run(int night) {
  const bool is_last = night == nights;
  Run run = gpu_run(info_of(night, "test", 0), 0, gpus_of(night));
  add_inventory(run, night);
  add_stream(run, "kernel=copy,n=134217728,precision=fp64", 2990);
  add_stream(run, triad, 3090, is_last ? slow_once : Gpu());
  add_bus(run, night, is_last ? 4 * kibibyte : large_copy);
  add_gemm(run, night);
  if (!is_last) return run;
  add_memory_tests(run);
  add_arithmetic(run, night, "level0.flops", "n=16777216,steps=4096,unit=vector", 0.96);
  add_kernel(run, "level1.md", "n=4194304,precision=fp32", 1900, 6.5);
  add_kernel(run, "level1.spmv",
             "format=csr,n=16777216,precision=fp64,row_length=16,variant=native", 2250, 0.15);
  add_kernel(run, "level1.stencil2d", "n=16384,precision=fp32,steps=10", 2700, 1.375);
  add_application(run, 0.0011, 0.0037, 520);
  add_links(run);
  add_collectives(run);
  add_scaling(run, "parallel.cg", "iterations=50,precision=fp64,scaling=strong", 0.028);
  add_scaling(run, "parallel.stencil2d", "precision=fp64,scaling=weak,steps=10", 0.014);
  add_scaling(run, "parallel.stencil2d", "precision=fp64,scaling=strong,steps=10", 0.009);
  add_burn(run);
  return run;
}

Run cpu_run() {
  std::vector<Gpu> processors;
  for (int node = 1; node <= nodes; ++node) processors.push_back({node, 0});
  Run run(info_of(nights, "cpu", 20), 0, like_rank("cpu", "Synthetic CPU"), processors);
  add_application(run, 0.0164, 0, 610);
  return run;
}

Run retest() {
  Run run = gpu_run(info_of(nights, "retest", 30), 1,
                    gpus_of(nights, {slow_once.node, narrow_pcie.node, hot.node}));
  add_stream(run, triad, 3090);
  add_bus(run, nights, large_copy);
  add_gemm(run, nights);
  return run;
}

}  // namespace

void make_night(int night, ResultSink& sink) {
  std::vector<Run> runs;
  runs.push_back(main_run(night));
  if (night == nights) {
    runs.push_back(cpu_run());
    runs.push_back(retest());
  }
  for (Run& run : runs) sink.add_run(run.record());
  for (const Run& run : runs) {
    for (const CaseRecord& finished : run.cases()) sink.add_case(finished);
  }
}

}  // namespace shakedown::cli::demo
