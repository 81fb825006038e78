// A plug-in whose benchmarks fail on request. SHAKEDOWN_FAULTY names the victim: a rank of mpirun,
// a node of Slurm, or the PCI address of a device.
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "core/base/environment.hpp"
#include "core/benchmark/case.hpp"
#include "level0/stream/stream.hpp"

namespace shakedown {
namespace {

bool is_victim(const Case& test) {
  const Environment environment = current_environment();
  const std::string victim = lookup(environment, "SHAKEDOWN_FAULTY").value_or("nobody");
  return victim == lookup(environment, "OMPI_COMM_WORLD_RANK") ||
         victim == lookup(environment, "PMI_RANK") ||
         victim == lookup(environment, "SLURMD_NODENAME") ||
         victim == test.device().info().pci_address;
}

/// Appends an event to the file that SHAKEDOWN_TRACE names, so that tests see what ran and when.
void trace(const Case& test, const char* event) {
  if (const char* path = std::getenv("SHAKEDOWN_TRACE")) {
    std::ofstream(path, std::ios::app)
        << event << ' ' << test.count("id") << ' ' << getpid() << '\n';
  }
}

void hang() {
  while (true) pause();
}

void run_faulty(Case& test) {
  constexpr Count n = 100;
  const std::string fault = is_victim(test) ? test.choice("fault") : "none";
  if (fault == "allocation") test.output<char>("huge", Count{1} << 50U);
  if (fault == "early_hang") hang();
  if (fault == "slow_set_up") std::this_thread::sleep_for(Seconds(test.real("seconds")));
  const auto in = test.input<float>("in", n, [](Count i) { return static_cast<float>(i); });
  const auto out = test.output<float>("out", n);
  const auto scale = test.kernel<stream::Scale<float>>();
  trace(test, "set-up");

  bool started = false;
  const Timing time = test.time([&](Stream& stream) {
    if (!std::exchange(started, true)) {
      trace(test, "start");
      if (fault == "crash") std::raise(SIGSEGV);
      if (fault == "exit") std::exit(0);
      if (fault == "hang") hang();
      if (fault == "device") throw DeviceError("the device fell off the bus");
      std::this_thread::sleep_for(Seconds(test.real("seconds")));
    }
    scale(in, fault == "wrong" ? 3 : 2, out, stream);
  });
  trace(test, "end");
  test.verify_each(out, [](Count i) { return static_cast<float>(2 * i); });
  test.report_bandwidth(2.0 * n * sizeof(float), time);
}

Benchmark declare(const char* name, Runs runs) {
  return {.name = name,
          .summary = "Fails on request",
          .parameters = {choice("fault", "What goes wrong",
                                {"none", "wrong", "crash", "exit", "hang", "early_hang",
                                 "allocation", "device", "slow_set_up"},
                                {"none"}),
                         count("id", "Tells cases apart", {}),
                         real("seconds", "Sleeps this long", 0, 0, 60),
                         real("lasts", "Is meant to go on this long", 0, 0, 1e6)},
          .metrics = {bandwidth_metric("bytes / time")},
          .runs = runs,
          .lasts = [](const Params& params) { return Seconds(params.real("lasts")); },
          .run = run_faulty};
}

const Registration in_workers{declare("test.faulty", Runs::on_any_device)};
const Registration in_ranks{declare("test.faulty_rank", Runs::across_ranks)};
const Registration in_pairs{declare("test.faulty_pair", Runs::between_gpus)};

}  // namespace
}  // namespace shakedown
