#pragma once

#include <iosfwd>

#include "results/fleet.hpp"

namespace shakedown {

/// The text exposition format, as node_exporter's textfile collector takes it. Each series has its
/// latest value, and no label that changes from run to run.
void write_prometheus(const Fleet& fleet, std::ostream& out);

}  // namespace shakedown
