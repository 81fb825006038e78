#include "cli/node_orders.hpp"

namespace shakedown::cli {
namespace {

int undrain(const Arguments& arguments) {
  const slurm::Judged judged = read_judged(arguments);
  return carry_out(slurm::undrain_orders(judged, slurm::Controller().cluster(), std::time(nullptr)),
                   arguments, "returned to service");
}

}  // namespace

Command undrain_command() {
  return {"undrain", "Return to service the nodes that we drained and that have passed since",
          order_options(), undrain};
}

}  // namespace shakedown::cli
