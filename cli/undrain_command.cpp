#include "cli/command.hpp"
namespace shakedown::cli {
Command undrain_command() { return {"undrain"}; }
}  // namespace shakedown::cli
