#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "level1/gemm/gemm.hpp"
#include "tests/support/devices.hpp"

namespace shakedown::gemm {
namespace {

using testing::corrupting;
using ::testing::HasSubstr;

constexpr std::array transposes{Transpose::none, Transpose::a, Transpose::b};

/// The definition of the product.
template <typename T>
std::vector<T> plain_product(const Problem& problem, const T* a, const T* b) {
  const auto [m, n, k, transpose] = problem;
  std::vector<T> c(m * n);
  for (Count i = 0; i < m; ++i) {
    for (Count j = 0; j < n; ++j) {
      T sum = 0;
      for (Count p = 0; p < k; ++p) {
        sum += a[transpose == Transpose::a ? p * m + i : i * k + p] *
               b[transpose == Transpose::b ? j * k + p : p * n + j];
      }
      c[i * n + j] = sum;
    }
  }
  return c;
}

class GemmKernel : public testing::OnEachBackend {
 protected:
  /// Small whole numbers make the product exact. Each array starts `offset` into its allocation.
  template <typename T>
  void expect_product(const Problem& problem, const char* variant, Count offset = 0) {
    SCOPED_TRACE(::testing::Message()
                 << problem.m << " x " << problem.n << " x " << problem.k << ", transpose "
                 << static_cast<int>(problem.transpose) << ", " << sizeof(T) << " bytes");
    const auto stream = device().make_stream();
    std::vector<Buffer<T>> buffers;
    const auto upload = [&](const std::vector<T>& host) {
      const auto span = buffers.emplace_back(device(), offset + host.size() + 1).span();
      if (!host.empty()) stream->copy_bytes(&span[offset], host.data(), host.size() * sizeof(T));
      stream->wait();
      return span.subspan(offset, host.size());
    };
    const auto whole_numbers = [&](Count size) {
      std::vector<T> values(size);
      for (T& value : values) value = static_cast<T>(engine_() % 31) - 15;
      return values;
    };
    const std::vector<T> a = whole_numbers(problem.m * problem.k);
    const std::vector<T> b = whole_numbers(problem.k * problem.n);
    std::vector<T> expected = plain_product(problem, a.data(), b.data());
    std::vector<T> found(expected.size(), std::numeric_limits<T>::quiet_NaN());
    constexpr T untouched = 0.5;
    expected.push_back(untouched);
    found.push_back(untouched);

    const DeviceSpan<T> c = upload(found);
    const auto multiply = make_kernel<Gemm<T>>(device(), variant, problem);
    multiply(upload(a), upload(b), c.subspan(0, c.size() - 1), *stream);
    stream->copy_bytes(found.data(), c.data(), c.size_bytes());
    stream->wait();
    EXPECT_EQ(found, expected);
  }

  void expect_products(Problem problem, const char* variant = "native", Count offset = 0) {
    for (const Transpose transpose : transposes) {
      problem.transpose = transpose;
      expect_product<float>(problem, variant, offset);
      expect_product<double>(problem, variant, offset);
    }
  }

  std::mt19937 engine_{1};
};

TEST_P(GemmKernel, MultipliesRectangles) {
  expect_products({132, 8, 20});
  expect_products({3, 131, 19});
  expect_products({136, 140, 4});
  expect_products({12, 8, 11});  // aligned only where A is transposed
}

TEST_P(GemmKernel, MultipliesRandomShapes) {
  for (int trial = 0; trial < 5; ++trial) {
    expect_products({1 + engine_() % 70, 1 + engine_() % 70, 1 + engine_() % 40});
  }
}

TEST_P(GemmKernel, CrossesTheBlocksOfEachExtent) {
  expect_product<float>({2180, 132, 2}, "native");
  expect_product<double>({2, 600, 3, Transpose::b}, "native");
  expect_product<float>({13, 33, 530, Transpose::a}, "native");
  expect_product<double>({13, 33, 270, Transpose::b}, "native");
}

TEST_P(GemmKernel, SharesItsWorkAmongAnyNumberOfThreads) {
  if (device().info().is_gpu()) GTEST_SKIP() << "the threads are the CPU's";
  const Count before = cpu::thread_count();
  for (const Count threads : {1, 6, 7, 64}) {
    cpu::start_threads(cpu::Processors(threads), false);
    expect_products({50, 70, 5});
  }
  cpu::start_threads(cpu::Processors(before), false);
}

TEST_P(GemmKernel, TakesArraysThatAreNotAligned) { expect_products({8, 12, 16}, "native", 1); }

TEST_P(GemmKernel, TakesExtentsOfZero) {
  expect_products({0, 3, 4});
  expect_products({3, 0, 4});
  expect_products({3, 4, 0});
}

TEST_P(GemmKernel, VendorsLibraryMultipliesRectangles) {
  try {
    expect_products({37, 12, 21}, "vendor");
    expect_products({3, 4, 0}, "vendor");
    expect_products({0, 4, 3}, "vendor");
  } catch (const Skipped& reason) {
    GTEST_SKIP() << reason.what();
  }
}

TEST_P(GemmKernel, RefusesArraysOfOtherSizes) {
  const Buffer<float> six(device(), 6);
  const auto multiply = make_kernel<Gemm<float>>(device(), "native", Problem{2, 2, 3});
  EXPECT_THROW(multiply(six.span(), six.span(), six.span(), *device().make_stream()), Error);
}

using GemmBenchmark = testing::OnEachBackend;

TEST_P(GemmBenchmark, DumpsItsOperandsAsTheyAreStored) {
  const std::map<std::string, Transpose> named{
      {"none", Transpose::none}, {"a", Transpose::a}, {"b", Transpose::b}};
  for (const auto& [name, transpose] : named) {
    const Arrays arrays = arrays_of("level1.gemm", {{"n", "9"}, {"transpose", name}});
    EXPECT_EQ(arrays.at("c"),
              plain_product({9, 9, 9, transpose}, arrays.at("a").data(), arrays.at("b").data()));
  }
}

TEST_P(GemmBenchmark, NamesAnElementWhoseLastBitIsWrong) {
  const auto next = [](double x) { return std::nextafter(static_cast<float>(x), INFINITY); };
  const Outcome outcome =
      run("level1.gemm", {{"n", "10"}, {"precision", "fp32"}}, corrupting("c", 37, next));
  EXPECT_EQ(outcome.status, Status::wrong);
  EXPECT_THAT(outcome.message, HasSubstr("c[3, 7] is "));
}

SHAKEDOWN_TEST_ON(testing::all_backends(), GemmKernel);
SHAKEDOWN_TEST_ON(testing::all_backends(), GemmBenchmark);

}  // namespace
}  // namespace shakedown::gemm
