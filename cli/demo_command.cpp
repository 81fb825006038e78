#include "cli/command.hpp"
namespace shakedown::cli {
Command demo_command() { return {"demo"}; }
}  // namespace shakedown::cli
