#include <gmock/gmock.h>

#include <cmath>
#include <complex>
#include <numbers>

#include "level1/fft/verify.hpp"
#include "tests/support/devices.hpp"

namespace shakedown::fft {
namespace {

using testing::corrupting;
using ::testing::HasSubstr;

/// Another device's memory behind a cache that nothing fits in.
class Cacheless : public Device {
 public:
  explicit Cacheless(Device& real) : Device({.backend = real.info().backend}), real_(real) {}
  void* allocate(Memory memory, Count bytes) override { return real_.allocate(memory, bytes); }
  void release(Memory memory, void* data, Count bytes) noexcept override {
    real_.release(memory, data, bytes);
  }
  std::unique_ptr<Stream> make_stream() override { return real_.make_stream(); }
  std::unique_ptr<Event> make_event() override { return real_.make_event(); }

 private:
  Device& real_;
};

class FftKernel : public testing::OnEachBackend {
 protected:
  /// Each array starts `offset` into its allocation, and the output has a guard after it.
  template <typename T>
  static void expect_transform(Device& device, const Problem& problem, const char* variant,
                               Count offset) {
    SCOPED_TRACE(::testing::Message()
                 << problem.batch << " x " << problem.n << ", direction "
                 << static_cast<int>(problem.direction) << ", " << sizeof(T) << " bytes");
    const Count size = problem.size();
    const auto transform = make_kernel<Fft<T>>(device, variant, problem);
    const auto stream = device.make_stream();
    const Signal<T> signal{Random(size, "test")};
    HostVector<Complex<T>> host(size + 1);
    for (Count i = 0; i <= size; ++i) host[i] = signal(i);
    const Buffer<Complex<T>> in(device, offset + size);
    const Buffer<Complex<T>> out(device, offset + size + 1);
    stream->copy_bytes(&in.span()[offset], host.data(), size * sizeof(Complex<T>));
    stream->copy_bytes(&out.span()[offset + size], &host[size], sizeof(Complex<T>));
    stream->fill_bytes(&out.span()[offset], ElementType::of<T>().poison(),
                       size * sizeof(Complex<T>));

    transform(in.span().subspan(offset, size), out.span().subspan(offset, size), *stream);

    stream->copy_bytes(host.data(), &out.span()[offset], host.size() * sizeof(Complex<T>));
    stream->wait();
    EXPECT_NO_THROW(verify<T>(problem, signal, {host.data(), size}));
    EXPECT_EQ(host[size].re, signal(size).re);
  }

  /// Each precision takes one direction, and the other at the next length.
  static void expect_transforms(Device& device, Count n, Count batch,
                                const char* variant = "native", Count offset = 0) {
    const auto direction = [n](int shift) {
      return (std::countr_zero(n) + shift) % 2 == 0 ? Direction::forward : Direction::inverse;
    };
    expect_transform<float>(device, {n, batch, direction(0)}, variant, offset);
    expect_transform<double>(device, {n, batch, direction(1)}, variant, offset);
  }
};

TEST_P(FftKernel, TakesEveryShortLength) {
  for (Count n = 1; n <= 4096; n *= 2) expect_transforms(device(), n, 2048 / n + 3);
}

TEST_P(FftKernel, TakesLongTransforms) {
  for (const int bits : {13, 15}) expect_transforms(device(), Count{1} << bits, 2);
  expect_transforms(device(), 1 << 17, 1);
}

TEST_P(FftKernel, TakesATransformOfThreePasses) {
  expect_transform<float>(device(), {1 << 19, is_emulated() ? 1U : 2U}, "native", 0);
}

TEST_P(FftKernel, WritesPastTheCacheWhateverTheAlignment) {
  if (device().info().is_gpu()) GTEST_SKIP() << "only the CPU's kernel asks about the cache";
  Cacheless cacheless(device());
  for (const Count offset : {0, 1}) {
    for (Count n = 1; n <= 2048; n *= 2) expect_transforms(cacheless, n, 5, "native", offset);
    expect_transforms(cacheless, 1 << 18, 1, "native", offset);
  }
}

TEST_P(FftKernel, SharesItsWorkAmongAnyNumberOfThreads) {
  if (device().info().is_gpu()) GTEST_SKIP() << "the threads are the CPU's";
  const Count before = cpu::thread_count();
  for (const Count threads : {1, 7}) {
    cpu::start_threads(cpu::Processors(threads), false);
    expect_transforms(device(), 64, 5);
    expect_transforms(device(), 64, 23);
    expect_transforms(device(), 1 << 18, 1);
  }
  cpu::start_threads(cpu::Processors(before), false);
}

TEST_P(FftKernel, VendorsLibraryTakesABatchThatDoesNotDivide) {
  try {
    expect_transforms(device(), 1, 4099, "vendor");
    expect_transforms(device(), 16, 600, "vendor");
  } catch (const Skipped& reason) {
    GTEST_SKIP() << reason.what();
  }
}

TEST_P(FftKernel, RefusesWhatItCannotPlan) {
  for (const Problem problem : {Problem{0, 1}, {12, 1}, {2 * longest, 1}, {8, 0}}) {
    EXPECT_THROW(make_kernel<Fft<float>>(device(), "native", problem), Error);
  }
}

TEST_P(FftKernel, RefusesArraysOfOtherSizes) {
  const Buffer<Complex<float>> eight(device(), 8);
  const auto transform = make_kernel<Fft<float>>(device(), "native", Problem{8, 2});
  EXPECT_THROW(transform(eight.span(), eight.span(), *device().make_stream()), Error);
}

using FftBenchmark = testing::OnEachBackend;

TEST_P(FftBenchmark, GivesTheUnscaledSumOfTheDefinition) {
  constexpr Count n = 64;
  for (const auto& [direction, sign] : {std::pair{"forward", -1}, {"inverse", 1}}) {
    const Arrays arrays =
        arrays_of("level1.fft",
                  {{"n", "64"}, {"batch", "1"}, {"precision", "fp64"}, {"direction", direction}});
    const auto element = [&](const char* array, Count i) {
      return std::complex(arrays.at(array).at(2 * i), arrays.at(array).at(2 * i + 1));
    };
    for (Count k = 0; k < n; ++k) {
      std::complex<double> sum;
      for (Count j = 0; j < n; ++j) {
        const double turns = static_cast<double>(j * k % n) / n;
        sum += element("input", j) * std::polar(1.0, sign * 2 * std::numbers::pi * turns);
      }
      EXPECT_LT(std::abs(element("output", k) - sum), 1e-13) << direction << " " << k;
    }
  }
}

TEST_P(FftBenchmark, NamesOneElementThatIsSlightlyWrong) {
  // A typical element is about 18.
  for (const auto& [precision, error] : {std::pair{"fp32", 2e-4}, {"fp64", 1e-12}}) {
    const auto nudge = [by = error](double x) { return x + by; };
    const Outcome outcome =
        run("level1.fft", {{"precision", precision}}, corrupting("output", 1234, nudge));
    EXPECT_EQ(outcome.status, Status::wrong);
    EXPECT_THAT(outcome.message, HasSubstr("output[1234] is "));
    EXPECT_THAT(outcome.message, HasSubstr("; 1 of 2560 elements wrong"));
  }
}

TEST_P(FftBenchmark, FindsAWrongImaginaryPartInALongTransform) {
  if (device().info().is_gpu()) GTEST_SKIP() << "the verifier is the same everywhere";
  for (const float error : {0.01F, NAN, INFINITY}) {
    const CaseHooks hooks{.before_verifying = [error](const Array& array) {
      static_cast<Complex<float>*>(array.data())[65'535].im += error;
    }};
    const Outcome outcome =
        run("level1.fft", {{"n", "32768"}, {"batch", "2"}, {"precision", "fp32"}}, hooks);
    EXPECT_EQ(outcome.status, Status::wrong);
    EXPECT_THAT(outcome.message, HasSubstr("output[65535] is "));
  }
}

SHAKEDOWN_TEST_ON(testing::all_backends(), FftKernel);
SHAKEDOWN_TEST_ON(testing::all_backends(), FftBenchmark);

}  // namespace
}  // namespace shakedown::fft
