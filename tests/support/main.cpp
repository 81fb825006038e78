#include <gmock/gmock.h>

#include "core/device/modules.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  // A forked copy of a process with OpenMP or GPU threads cannot run.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  shakedown::add_builtin_kernels(*shakedown_module_v1());
  return RUN_ALL_TESTS();
}
