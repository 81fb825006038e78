#include "cli/guide.hpp"

namespace shakedown::cli {
namespace {

std::vector<std::pair<CasePattern, std::string>> labels() {
  return {
      {{"level0.bus", {{"direction", "h2d"}}, "bandwidth"}, "host-to-device"},
      {{"level0.bus", {{"direction", "d2h"}}, "bandwidth"}, "device-to-host"},
      {{"level0.bus", {{"direction", "both"}}, "bandwidth"}, "two-way PCIe bandwidth"},
      {{"level0.stream", {}, "bandwidth"}, "memory bandwidth"},
      {{"level0.peer", {}, "bandwidth"}, "GPU-to-GPU bandwidth"},
      {{"level0.peer", {}, "direct"}, "direct access between GPUs"},
      {{"level0.burn", {}, "flops"}, "rate in the burn"},
      {{"level0.burn", {}, "sustained"}, "sustained rate"},
      {{"level1.gemm", {}, "flops"}, "GEMM"},
      {{"parallel.links", {}, "bandwidth"}, "link bandwidth"},
      {{"parallel.links", {}, "latency"}, "link latency"},
  };
}

/// Each lies well below the published figures of healthy A100, H100, MI250X and MI300X nodes, which
/// docs/verdict.md lists.
std::vector<Floor> floors() {
  constexpr Count large_copy = 64 * mebibyte;
  constexpr Count large_matrix = 4096;
  std::vector<Floor> all{
      {{"level1.gemm", {{"variant", "vendor"}}, "flops"},
       Rating::device_peak,
       0.25,
       "n",
       large_matrix},
      {{"level0.peer", {{"direction", "out"}}, "bandwidth"},
       Rating::nvlinks,
       0.2,
       "bytes",
       large_copy},
      {{"parallel.links", {}, "bandwidth"}, Rating::nic_port, 0.5, "bytes", mebibyte}};
  for (const char* kernel : {"copy", "scale", "add", "triad"})
    all.push_back(
        {{"level0.stream", {{"kernel", kernel}}, "bandwidth"}, Rating::device_peak, 0.55});
  for (const char* direction : {"h2d", "d2h"}) {
    all.push_back({{"level0.bus", {{"direction", direction}, {"memory", "pinned"}}, "bandwidth"},
                   Rating::pcie_link,
                   0.3,
                   "bytes",
                   large_copy});
  }
  return all;
}

}  // namespace

Guide builtin_guide() {
  return {labels(),
          floors(),
          {{"level0.memtest", {}, "coverage"}, {"level0.memtest", {}, "bytes_covered"}},
          {{"level0.memtest", "memory for bad words"},
           {"level0.stream", "memory bandwidth"},
           {"level0.bus", "PCIe bandwidth"},
           {"level0.peer", "links between GPUs"},
           {"level1.gemm", "arithmetic"},
           {"parallel.links", "links between nodes"},
           {"parallel.collectives", "collectives"},
           {"level0.burn", "stability under a long load"}}};
}

}  // namespace shakedown::cli
