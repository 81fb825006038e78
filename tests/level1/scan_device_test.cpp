#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "level1/scan/scan.hpp"
#include "tests/support/devices.hpp"

namespace shakedown::scan {
namespace {

class ScanKernel : public testing::OnEachBackend {
 protected:
  /// Each array starts some way into its allocation. One plan scans twice, so that whatever the
  /// first call leaves in the workspace would spoil the second.
  template <typename T>
  void expect_scans(Count n, Count in_offset, Count out_offset, const char* variant) {
    SCOPED_TRACE(::testing::Message() << n << " from " << in_offset << " to " << out_offset << ", "
                                      << sizeof(T) << " bytes");
    constexpr T untouched = 0.5;
    const auto stream = device().make_stream();
    const auto scan = make_kernel<Scan<T>>(device(), variant, n);
    std::vector<T> terms(in_offset + n + 1, std::numeric_limits<T>::quiet_NaN());
    std::vector<T> expected(out_offset + n + 1, untouched);
    std::vector<T> found = expected;
    const Buffer<T> in(device(), terms.size());
    const Buffer<T> out(device(), found.size());
    stream->copy_bytes(out.span().data(), found.data(), out.span().size_bytes());
    for (const T start : {T{-1000}, T{0}}) {
      T sum = start;
      for (Count i = 0; i < n; ++i) {
        terms[in_offset + i] = static_cast<T>(engine_() % 15 + 1);
        expected[out_offset + i] = sum += terms[in_offset + i];
      }
      stream->copy_bytes(in.span().data(), terms.data(), in.span().size_bytes());
      scan(start, in.span().subspan(in_offset, n), out.span().subspan(out_offset, n), *stream);
      stream->copy_bytes(found.data(), out.span().data(), out.span().size_bytes());
      stream->wait();
      const auto wrong = std::mismatch(found.begin(), found.end(), expected.begin()).first;
      EXPECT_TRUE(wrong == found.end()) << *wrong << " at " << wrong - found.begin();
    }
  }

  void expect_scans_of_any_part(const char* variant) {
    // Around a GPU's tile and a CPU's chunk.
    std::vector<Count> sizes{0, 1, 5, 4096, 8191, 8193, 32'768, 32'769, 100'003};
    for (int i = 0; i < 3; ++i) sizes.push_back(engine_() % 30'000);
    for (const Count n : sizes) {
      expect_scans<float>(n, 0, 0, variant);
      expect_scans<double>(n, 0, 0, variant);
      const Count in_offset = engine_() % 4;
      const Count out_offset = engine_() % 16;
      expect_scans<float>(n, in_offset, out_offset, variant);
      expect_scans<double>(n, in_offset, out_offset, variant);
    }
  }

 private:
  std::mt19937_64 engine_{1};
};

TEST_P(ScanKernel, ScansAnyPartOfAnArrayFromAnyStart) { expect_scans_of_any_part("native"); }

TEST_P(ScanKernel, VendorScansAnyPartOfAnArrayFromAnyStart) {
  try {
    expect_scans_of_any_part("vendor");
  } catch (const Skipped& reason) {
    GTEST_SKIP() << reason.what();
  }
}

TEST_P(ScanKernel, PassesWithMoreTilesThanAWarpHasLanes) {
  const Outcome outcome = run("level1.scan", {{"n", "300007"}, {"precision", "fp64"}});
  EXPECT_EQ(outcome.status, Status::ok) << outcome.message;
}

TEST_P(ScanKernel, RefusesArraysThatItWasNotPlannedFor) {
  const auto stream = device().make_stream();
  const Buffer<float> array(device(), 15);
  const auto seven = array.span().subspan(0, 7);
  const auto eight = array.span().subspan(7, 8);
  const auto scan = make_kernel<Scan<float>>(device(), "native", Count{7});
  EXPECT_THROW(scan(0, seven, eight, *stream), Error);
  EXPECT_THROW(scan(0, eight, seven, *stream), Error);
}

SHAKEDOWN_TEST_ON(testing::all_backends(), ScanKernel);

}  // namespace
}  // namespace shakedown::scan
