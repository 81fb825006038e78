#include "cli/command.hpp"
namespace shakedown::cli {
Command baseline_command() { return {"baseline"}; }
}  // namespace shakedown::cli
