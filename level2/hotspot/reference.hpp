#pragma once

#include "core/cpu/host_memory.hpp"
#include "level2/hotspot/hotspot.hpp"

namespace shakedown::hotspot {

/// Takes `temperature` through the problem's steps on the host, one whole sweep at a time.
template <typename T>
void simulate_plainly(const Problem<T>& problem, const HostVector<T>& power,
                      HostVector<T>& temperature);

}  // namespace shakedown::hotspot
