#include "runner/job.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/cpu/backend.hpp"
#include "core/device/modules.hpp"
#include "results/store.hpp"
#include "runner/slot.hpp"

namespace shakedown {
namespace {

bool driver_is_present(const std::string& backend) {
  const bool under_wsl = file_exists("/dev/dxg");
  return under_wsl || file_exists(backend == "cuda" ? "/dev/nvidiactl" : "/dev/kfd");
}

Sight look_around(const DeviceOptions& options, const Environment& environment) {
  Sight sight{.on_bus = compute_gpus(sysfs_root())};
  if (options.backend != "auto") {
    if (options.backend != "cpu") sight.discoveries = {discover(options.backend, options.timeout)};
    return sight;
  }
  for (const char* backend : {"cuda", "hip"}) {
    const bool granted = gpu_is_granted(backend, sight.on_bus, environment);
    if (granted) sight.granted.emplace_back(backend);
    if (granted || driver_is_present(backend))
      sight.discoveries.push_back(discover(backend, options.timeout));
  }
  return sight;
}

cpu::Processors cores_near(const DeviceInfo& device, const cpu::Processors& available) {
  const cpu::Processors near =
      cpu::parse_processors(processors_near(sysfs_root(), device.pci_address));
  cpu::Processors cores = available;
  std::erase_if(cores, [&](int core) { return !std::ranges::binary_search(near, core); });
  return cores.empty() ? available : cores;
}

std::string operating_system() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {} {}", system.sysname, system.release, system.machine);
}

}  // namespace

Discovery discover(const std::string& backend, Seconds timeout) {
  try {
    WorkerProcess worker;
    worker.send(Word::probe, backend);
    const auto reply = worker.receive(Slot::time_to_open(timeout));
    if (const auto* message = std::get_if<Message>(&reply)) return decode<Discovery>(message->body);
    const auto& failure = std::get<Outcome>(reply);
    return {backend,
            {},
            failure.status == Status::timeout ? "the driver does not answer" : failure.message};
  } catch (const Error& error) {
    return {backend, {}, error.what()};
  }
}

Claim claim_devices(const DeviceOptions& options, const Launch& launch) {
  const Environment environment = current_environment();
  const Sight sight = look_around(options, environment);
  const cpu::Processors available = cpu::available_cores();
  Claim claim{.on_bus = sight.on_bus, .node_cores = cpu::allowed_core_count()};
  const bool is_bound = available.size() < claim.node_cores;
  claim.about = {.host = host_name(environment),
                 .cpu_model = cpu::processor_model(),
                 .os = operating_system(),
                 .bound_by = is_bound ? "launcher" : "shakedown",
                 .environment = recorded_settings(environment)};
  for (const Discovery& found : sight.discoveries) {
    claim.visible.insert(claim.visible.end(), found.devices.begin(), found.devices.end());
  }
  for (const DeviceInfo& gpu : choose_gpus(sight, options.backend, options.devices, launch)) {
    claim.seats.push_back(
        {gpu, is_bound && launch.is_launched() ? available : cores_near(gpu, available)});
  }
  if (claim.seats.empty()) claim.seats.push_back({{.backend = "cpu"}, available});
  if (launch.is_launched() && !is_bound) cpu::bind_process(claim.seats.front().cores);
  return claim;
}

Job form_job(Group& group, Claim claim) {
  const bool was_bound = claim.about.bound_by == "launcher";
  claim.about.libraries = fmt::format("shakedown {}; HDF5 {}", version(), hdf5_version());
  if (!group.library().empty()) claim.about.libraries += "; " + group.library();
  std::vector<Claim> claims;
  for (const std::string& bytes : group.gather(encode(claim)))
    claims.push_back(decode<Claim>(bytes));

  Job job;
  if (group.rank() == 0) job.whole = place(std::move(claims));
  job.mine = decode<std::vector<Place>>(group.broadcast(encode(job.whole.places)));
  std::erase_if(job.mine, [&](const Place& place) { return place.process != group.rank(); });
  group.join_node(job.mine.front().node);

  // Only now that its cores are settled is a CPU device known.
  Place& first = job.mine.front();
  if (!first.seat.device.is_gpu()) first.seat.device = cpu::describe(first.seat.cores);
  // Two ranks that spin in MPI on one core would wait a time slice for each message.
  if (job.mine.size() == 1 && !was_bound && !first.shares_cores)
    cpu::bind_process(first.seat.cores);
  Count next = 0;
  for (const std::string& bytes : group.gather(encode(job.mine))) {
    for (const Place& settled : decode<std::vector<Place>>(bytes)) {
      describe_device(settled.seat.device, job.whole.ranks[next]);
      job.whole.places[next++] = settled;
    }
  }
  return job;
}

void together(Group& group, const std::function<void()>& step) {
  std::string mine;
  try {
    step();
  } catch (const Error& error) {
    mine = error.what();
    if (group.rank() != 0) {
      mine =
          fmt::format("on {} (rank {}): {}", host_name(current_environment()), group.rank(), mine);
    }
  }
  const std::vector<std::string> all = group.gather(mine);
  const auto first = std::ranges::find_if_not(all, &std::string::empty);
  const std::string agreed = group.broadcast(first == all.end() ? "" : *first);
  if (!agreed.empty()) throw UsageError(agreed);
}

}  // namespace shakedown
