#include "runner/worker.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "core/base/text.hpp"
#include "core/device/modules.hpp"
#include "results/dump.hpp"

namespace shakedown {
namespace {

void detach_from_rank() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // A signal to the job is the rank's to handle. If it ended us first, that would look like a
  // crash.
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) std::signal(number, SIG_IGN);
  // Out of memory, the kernel should take the worker, which costs a row, and not the rank.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  // A worker that cannot be killed must not hold the launcher's pipes or MPI's sockets open.
  std::vector<int> inherited;
  std::error_code no_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", no_proc)) {
    inherited.push_back(std::stoi(entry.path().filename()));
  }
  for (const int descriptor : inherited) {
    if (descriptor > worker_socket) close(descriptor);
  }
  fcntl(worker_socket, F_SETFD, FD_CLOEXEC);
}

/// Leaves without clean-up, in which a sick driver can hang.
Message next_message() {
  Received received = receive_message(worker_socket, std::nullopt);
  if (!received.message) std::_Exit(0);
  return std::move(*received.message);
}

void reply(Word word, std::string body) { send_message(worker_socket, {word, std::move(body)}); }

Discovery probe(const std::string& backend) {
  try {
    return {backend, load_backend(backend).devices()};
  } catch (const Error& error) {
    return {backend, {}, error.what()};
  }
}

std::unique_ptr<Device> open_device(const WorkerSetup& setup) {
  const bool bound = cpu::bind_process(setup.cores);
  // A GPU's runtime starts threads of its own, which would all inherit one core.
  cpu::start_threads(setup.cores, bound && !setup.device.is_gpu());
  cpu::limit_memory(setup.host_memory);
  for (const std::string& plugin : setup.plugins) load_plugin(plugin);

  // When a GPU falls off the bus, the next one takes its ordinal.
  Backend& backend = load_backend(setup.device.backend);
  std::vector<DeviceInfo> same = backend.devices();
  std::erase_if(same, [&](const DeviceInfo& found) {
    return found.uuid != setup.device.uuid || found.pci_address != setup.device.pci_address;
  });
  // The partitions of one GPU may differ in nothing but their ordinals.
  if (!same.empty()) return backend.open(same.size() == 1 ? same[0].ordinal : setup.device.ordinal);
  throw DeviceError("the driver no longer shows the device at " + setup.device.pci_address);
}

Outcome run_and_meet(const CaseRequest& request, Device& device) {
  const Stopwatch clock;
  const auto meet = [&] {
    reply(Word::ready, encode(clock.elapsed().count()));
    next_message();
  };
  return run_request(request, device, {.meet = meet});
}

}  // namespace

Outcome run_request(const CaseRequest& request, Device& device, CaseHooks hooks) {
  if (!request.dump_path.empty()) {
    hooks.dump = [&](const std::deque<Array>& arrays) {
      write_dump(request.dump_path, arrays,
                 {{"benchmark", request.benchmark},
                  {"params", request.params},
                  {"backend", device.info().backend}});
    };
  }
  const CaseSettings settings{Params::decode(request.params), request.files, request.seed,
                              SamplingPolicy::for_size(request.size, request.passes)};
  return run_case(find_benchmark(request.benchmark), settings, device, hooks);
}

void serve_as_worker() {
  detach_from_rank();
  std::unique_ptr<Device> device;
  while (true) {
    const Message message = next_message();
    if (message.word == Word::probe) {
      reply(Word::found, encode(probe(message.body)));
    } else if (message.word == Word::open) {
      try {
        device = open_device(decode<WorkerSetup>(message.body));
        reply(Word::opened, "");
      } catch (const std::exception& error) {
        reply(Word::opened, error.what());
      }
    } else if (message.word == Word::run && device) {
      reply(Word::done, encode(run_and_meet(decode<CaseRequest>(message.body), *device)));
    } else {
      std::abort();
    }
  }
}

}  // namespace shakedown
