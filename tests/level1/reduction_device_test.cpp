#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "level1/reduction/reduction.hpp"
#include "tests/support/devices.hpp"

namespace shakedown::reduction {
namespace {

class ReductionKernel : public testing::OnEachBackend {
 protected:
  /// The input starts `offset` into its allocation, with NaN on both sides. One plan sums two.
  template <typename T>
  void expect_sums(Count n, Count offset, const char* variant) {
    SCOPED_TRACE(::testing::Message() << n << " at " << offset << ", " << sizeof(T) << " bytes");
    const auto stream = device().make_stream();
    const auto reduce = make_kernel<Reduce<T>>(device(), variant, n);
    std::vector<T> host(offset + n + 1, std::numeric_limits<T>::quiet_NaN());
    const Buffer<T> in(device(), host.size());
    const Buffer<T> sum(device(), 1);
    for (int call = 0; call < 2; ++call) {
      for (Count i = 0; i < n; ++i) host[offset + i] = static_cast<T>(engine_() % 15 + 1);
      stream->copy_bytes(in.span().data(), host.data(), in.span().size_bytes());
      reduce(in.span().subspan(offset, n), sum.span(), *stream);
      T found = -1;
      stream->copy_bytes(&found, sum.span().data(), sizeof found);
      stream->wait();
      EXPECT_EQ(found, std::accumulate(&host[offset], &host[offset + n], 0.0));
    }
  }

  void expect_sums_of_any_part(const char* variant) {
    std::vector<Count> sizes{0, 1, 2, 3, 2048, 4095, 4096, 4097, 4099, 100'003};
    for (int i = 0; i < 4; ++i) sizes.push_back(engine_() % 50'000);
    for (const Count n : sizes) {
      for (const Count offset : {Count{0}, 1 + engine_() % 3}) {
        expect_sums<float>(n, offset, variant);
        expect_sums<double>(n, offset, variant);
      }
    }
  }

 private:
  std::mt19937_64 engine_{1};
};

TEST_P(ReductionKernel, SumsAnyPartOfAnArray) { expect_sums_of_any_part("native"); }

TEST_P(ReductionKernel, VendorSumsAnyPartOfAnArray) {
  try {
    expect_sums_of_any_part("vendor");
  } catch (const Skipped& reason) {
    GTEST_SKIP() << reason.what();
  }
}

TEST_P(ReductionKernel, RefusesArraysThatItWasNotPlannedFor) {
  const auto stream = device().make_stream();
  const Buffer<float> array(device(), 8);
  const auto reduce = make_kernel<Reduce<float>>(device(), "native", Count{7});
  EXPECT_THROW(reduce(array.span(), array.span().subspan(0, 1), *stream), Error);
  EXPECT_THROW(reduce(array.span().subspan(0, 7), {}, *stream), Error);
}

SHAKEDOWN_TEST_ON(testing::all_backends(), ReductionKernel);

}  // namespace
}  // namespace shakedown::reduction
