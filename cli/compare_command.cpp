#include "cli/command.hpp"
namespace shakedown::cli {
Command compare_command() { return {"compare"}; }
}  // namespace shakedown::cli
