#include "cli/command.hpp"
namespace shakedown::cli {
Command report_command() { return {"report"}; }
}  // namespace shakedown::cli
