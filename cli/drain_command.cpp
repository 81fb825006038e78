#include "cli/command.hpp"
namespace shakedown::cli {
Command drain_command() { return {"drain"}; }
}  // namespace shakedown::cli
