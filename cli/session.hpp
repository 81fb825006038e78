#pragma once

#include <functional>

#include "cli/command.hpp"
#include "runner/job.hpp"

// What the commands that use devices share.
namespace shakedown::cli {

/// --backend, --device and --timeout.
std::vector<Option> device_options();
DeviceOptions read_device_options(const Arguments& arguments);

/// Takes devices, joins the other ranks, and calls `work` on every one. Gives its exit code.
int with_job(const DeviceOptions& options, const Launch& launch,
             const std::function<int(Group&, const Job&)>& work);

}  // namespace shakedown::cli
