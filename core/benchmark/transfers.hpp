#pragma once

#include <vector>

#include "core/benchmark/array.hpp"

namespace shakedown {

/// The time to copy `inputs` to the device and `outputs` back, from and to pinned memory. It leaves
/// garbage in the inputs, so it comes after verification.
Seconds time_transfers(const std::vector<const Array*>& inputs,
                       const std::vector<const Array*>& outputs, Stream& stream);

}  // namespace shakedown
