#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "core/benchmark/case.hpp"

namespace shakedown::testing {

/// The tests of a suite derived from this run once on each back end, and are skipped, with the
/// reason, where it has no device. "cpu_baseline" and "cpu_avx2" are the CPU with less SIMD.
class OnEachBackend : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  Device& device() const { return *device_; }
  bool is_emulated() const { return GetParam() == "emu"; }

  /// Runs a case at the first of each parameter's tiny values, except for those in `set`.
  Outcome run(const std::string& benchmark, const Params::Values& set, const CaseHooks& hooks = {},
              const std::vector<std::string>& files = {}) const;

  /// The named arrays of a case, which must be ok.
  using Arrays = std::map<std::string, std::vector<double>>;
  Arrays arrays_of(const std::string& benchmark, const Params::Values& set,
                   const std::vector<std::string>& files = {}) const;

 private:
  Device* device_ = nullptr;
};

std::vector<std::string> all_backends();
std::vector<std::string> gpu_backends();

/// Hooks that pass element `index` of the named output through `change` before it is verified.
CaseHooks corrupting(const std::string& output, Count index,
                     const std::function<double(double)>& change);

}  // namespace shakedown::testing

#define SHAKEDOWN_TEST_ON(backends, Suite)                           \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::ValuesIn(backends), \
                           [](const auto& instance) { return instance.param; })
