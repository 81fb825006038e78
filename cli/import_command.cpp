#include "cli/command.hpp"
namespace shakedown::cli {
Command import_command() { return {"import"}; }
}  // namespace shakedown::cli
