#include "core/device/module.hpp"

shakedown::Module& shakedown::this_module() {
  static Module contents{SHAKEDOWN_VERSION, nullptr, nullptr};
  return contents;
}

const shakedown::Module* shakedown_module_v1() { return &shakedown::this_module(); }
