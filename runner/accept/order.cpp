#include "runner/accept/order.hpp"

#include <unistd.h>

#include <climits>
#include <csignal>
#include <fstream>
#include <thread>

#include "core/device/modules.hpp"
#include "core/device/visibility.hpp"
#include "results/text_file.hpp"

namespace shakedown {
namespace {

std::string heading() { return "shakedown " + std::string(version()) + "\n"; }

}  // namespace

Presence own_presence() {
  return {host_name(current_environment()), read_system_file("/proc/sys/kernel/random/boot_id"),
          cpu::allowed_core_count(), compute_gpus(sysfs_root()).size()};
}

void start_heartbeat() {
  std::thread([] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    constexpr Seconds between_beats{3};
    while (write(STDERR_FILENO, "\n", 1) == 1) std::this_thread::sleep_for(between_beats);
  }).detach();
}

Order order_like(const RunOptions& options) {
  std::array<char, PATH_MAX> folder{};
  return {.folder = getcwd(folder.data(), folder.size()) != nullptr ? folder.data() : "/",
          .backend = options.devices.backend,
          .devices = options.devices.devices,
          .timeout = options.devices.timeout.count(),
          .plugins = options.plugins,
          .info = options.info};
}

RunOptions options_of(const Order& order) {
  RunOptions options{.devices = {order.backend, order.devices, Seconds(order.timeout)},
                     .plugins = order.plugins,
                     .output = order.output,
                     .info = order.info,
                     .attempt = order.attempt};
  std::vector<CaseRequest> cases;
  for (const Task& task : order.tasks) {
    cases.push_back(task.request);
    options.staggered_steps.push_back(task.stagger);
  }
  options.plan = [cases](const Placement& /*job*/) { return cases; };
  if (order.stop_after > 0) options.stop_after = Seconds(order.stop_after);
  return options;
}

void write_note(const std::string& path, const std::string& bytes) {
  write_text(path, heading() + bytes);
}

std::string read_note(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(path, "cannot be read: " + system_message());
  const std::string text(std::istreambuf_iterator<char>(file), {});
  if (!text.starts_with(heading()))
    throw InputError(path, "was written by another version of shakedown");
  return text.substr(heading().size());
}

}  // namespace shakedown
