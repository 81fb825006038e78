#pragma once

#include <string>
#include <vector>

#include "core/base/environment.hpp"

// Which GPUs a node has and which of them a job may use, found without asking a driver.
namespace shakedown {

struct PciGpu {
  std::string backend;  ///< cuda or hip
  std::string address;

  static void fields(auto& self, auto&& visit) {
    visit("backend", self.backend);
    visit("address", self.address);
  }
};

/// $SHAKEDOWN_SYSFS, else /sys.
std::string sysfs_root();

/// The compute GPUs on the PCI bus, by address. Integrated and management graphics are left out.
std::vector<PciGpu> compute_gpus(const std::string& sysfs);

/// The processors nearest to a PCI device, as a list such as "0-15"; empty if unknown.
std::string processors_near(const std::string& sysfs, const std::string& pci_address);

/// Whether the job is meant to have a GPU of this back end, so that having none is a fault.
bool gpu_is_granted(const std::string& backend, const std::vector<PciGpu>& on_bus,
                    const Environment& environment);

/// How many GPUs of this back end the process should see; 0 where that cannot be told.
std::size_t gpus_expected(const std::string& backend, const std::vector<PciGpu>& on_bus,
                          const Environment& environment, bool in_container);

/// Slurm may put one list in several variables. AMD's runtime applies ROCR_VISIBLE_DEVICES,
/// renumbers what is left from 0, and applies the others to that. These must be unset.
std::vector<std::string> repeated_amd_masks(const Environment& environment);

}  // namespace shakedown
