#include "cli/command.hpp"
namespace shakedown::cli {
Command submit_command() { return {"submit"}; }
}  // namespace shakedown::cli
