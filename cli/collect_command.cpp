#include "cli/command.hpp"
namespace shakedown::cli {
Command collect_command() { return {"collect"}; }
}  // namespace shakedown::cli
