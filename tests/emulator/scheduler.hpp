#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace emu {

/// Runs a kernel to its end. Gives the fault that stopped it, or nothing.
std::string run_grid(const std::function<void()>& kernel, unsigned blocks, unsigned threads,
                     std::size_t shared_bytes);

}  // namespace emu
