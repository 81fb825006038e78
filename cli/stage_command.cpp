#include <unistd.h>

#include "cli/session.hpp"

#include "runner/accept/order.hpp"
#include "slurm/health.hpp"

namespace shakedown::cli {
namespace {

Order read_order(const std::string& path) {
  try {
    return decode<Order>(read_note(path));
  } catch (const Error& error) {
    throw UsageError(std::string(error.what()) +
                     "; every node must see the output folder, and run the same shakedown");
  }
}

int carry_out(const Arguments& arguments) {
  const Order order = read_order(arguments.value("order"));
  std::ignore = chdir(order.folder.c_str());  // only relative paths need it
  if (order.stage == Stage::roll_call) {
    write_note(order.output, encode(own_presence()));
    return exit_passed;
  }
  const RunOptions options = options_of(order);
  if (order.stage == Stage::health) return test_idle_devices(options);
  if (arguments.launch.rank == 0) start_heartbeat();
  return with_job(options.devices, uses_mpi(order.stage) ? arguments.launch : Launch(),
                  [&](Group& group, const Job& job) { return run_job(options, group, job); });
}

}  // namespace

Command stage_command() {
  return {order_command, "", {{.names = "order", .required = true}}, carry_out, true};
}

}  // namespace shakedown::cli
