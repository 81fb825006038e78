#pragma once

// What one binary (the program, a back end, a vendor library, a plug-in) hands to the core.
namespace shakedown {

class Backend;

struct KernelEntry {
  const char* name;
  const char* variant;
  void (*address)();
  bool is_factory;
  const KernelEntry* next;
};

struct Module {
  const char* version;  ///< stays first: nothing else is read if it is not ours
  Backend* backend;
  const KernelEntry* kernels;
};

/// Hidden, so that each binary has its own.
[[gnu::visibility("hidden")]] Module& this_module();

}  // namespace shakedown

extern "C" [[gnu::visibility("default")]] const shakedown::Module* shakedown_module_v1();
