#include "cli/command.hpp"
namespace shakedown::cli {
Command merge_command() { return {"merge"}; }
}  // namespace shakedown::cli
