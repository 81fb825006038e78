// The CUDA and HIP modules load, and hold their kernels, even where there is no GPU.
#include "core/device/modules.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "core/base/text.hpp"
#include "core/io/files.hpp"
#include "level0/stream/stream.hpp"
#include "level1/gemm/gemm.hpp"

namespace shakedown {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class GpuModule : public ::testing::TestWithParam<std::string> {
  void SetUp() override {
    const char* built = std::getenv("SHAKEDOWN_BUILT");
    if (std::ranges::count(split(built != nullptr ? built : "", ','), GetParam()) == 0) {
      GTEST_SKIP() << "this build has no " << GetParam() << " compiler";
    }
  }
};

TEST_P(GpuModule, LoadsAndNamesItsKernelsAsTheProgramDoes) {
  ASSERT_NO_THROW(load_backend(GetParam()));
  EXPECT_NO_THROW(find_kernel(GetParam(), typeid(stream::Triad<double>).name(), "native", ""));
  EXPECT_NO_THROW(find_kernel(GetParam(), typeid(stream::Read).name(), "native", ""));
}

TEST_P(GpuModule, HasTheVendorsGemmOrSkipsItWithTheReason) {
  load_backend(GetParam());
  const auto find = [&] {
    find_kernel(GetParam(), typeid(gemm::Gemm<float>).name(), "vendor", "blas");
  };
  if (file_exists(module_folder() + "/" + GetParam() + "-blas.so")) {
    EXPECT_NO_THROW(find());
  } else {
    EXPECT_THAT(find, ThrowsMessage<Skipped>(HasSubstr("-blas module was not built")));
  }
}

TEST_P(GpuModule, EachOfItsVendorModulesLoads) {
  int loaded = 0;
  for (const auto& file : std::filesystem::directory_iterator(module_folder())) {
    if (!file.path().filename().string().starts_with(GetParam() + "-")) continue;
    EXPECT_NE(dlopen(file.path().c_str(), RTLD_NOW | RTLD_LOCAL), nullptr) << dlerror();
    ++loaded;
  }
  EXPECT_GT(loaded, 0);
}

INSTANTIATE_TEST_SUITE_P(Built, GpuModule, ::testing::Values("cuda", "hip"));

TEST(Modules, AMissingKernelOfOurOwnIsAFaultAndNotASkip) {
  try {
    find_kernel("cpu", typeid(int).name(), "native", "");
    FAIL() << "it was found";
  } catch (const Error& error) {
    EXPECT_EQ(dynamic_cast<const Skipped*>(&error), nullptr);
  }
}

TEST(Modules, ALibraryThatIsNoPluginIsRefused) {
  EXPECT_THAT([] { load_plugin(module_folder() + "/../libsick_system.so"); },
              ThrowsMessage<UsageError>(HasSubstr("is not a module")));
}

}  // namespace
}  // namespace shakedown
