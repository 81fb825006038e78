#pragma once

#include <string>

#include "results/fleet.hpp"

namespace shakedown::report {

/// {texts, tables}: a table for nodes, devices, NICs, any other component, and the runs. A cell is
/// an index into the texts. Where runs disagree on a fact, the latest stands.
std::string inventory_json(const Fleet& fleet);

}  // namespace shakedown::report
