#include "cli/command.hpp"

namespace shakedown::cli {

std::vector<Command> all_commands() {
  return {list_command(),    info_command(),     run_command(),    scale_command(),
          accept_command(),  show_command(),     check_command(),  report_command(),
          compare_command(), baseline_command(), export_command(), import_command(),
          merge_command(),   demo_command(),     submit_command(), collect_command(),
          drain_command(),   undrain_command(),  health_command(), stage_command()};
}

}  // namespace shakedown::cli
