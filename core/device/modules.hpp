#pragma once

#include <string>
#include <string_view>

#include "core/device/device.hpp"
#include "core/device/module.hpp"

// Loading of modules. They are never closed: GPU runtimes do not survive it.
namespace shakedown {

std::string_view version();

/// Takes the CPU kernels that are linked into the program.
void add_builtin_kernels(const Module& module);

/// Loads a library of benchmarks and their CPU kernels. Throws UsageError.
void load_plugin(const std::string& path);

/// Throws DeviceError, with the reason, if the module is not built or does not load.
Backend& load_backend(const std::string& name);

/// $SHAKEDOWN_MODULE_PATH, else "shakedown" beside the core library.
std::string module_folder();

}  // namespace shakedown
