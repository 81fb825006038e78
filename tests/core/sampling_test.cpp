#include "core/benchmark/sampling.hpp"

#include <gmock/gmock.h>

#include <random>

#include "core/benchmark/statistics.hpp"

namespace shakedown {
namespace {

/// Samples of mean 1 until the rule stops, each taking a tenth of a second of a long budget.
std::vector<double> sample_with_noise(double noise, std::mt19937& random) {
  std::normal_distribution<double> normal(1, noise);
  std::vector<double> samples;
  while (!has_enough(samples, Seconds(0.1) * samples.size(), {.budget = Seconds(1000)})) {
    samples.push_back(normal(random));
  }
  return samples;
}

TEST(Statistics, AgreeWithATextbookExample) {
  const Statistics found = summarise(std::vector<double>{9, 4, 4, 5, 2, 5, 7, 4});
  EXPECT_EQ(found.median, 4.5);
  EXPECT_EQ(found.min, 2);
  EXPECT_EQ(found.max, 9);
  EXPECT_DOUBLE_EQ(found.stddev, std::sqrt(32.0 / 7));
  EXPECT_EQ(summarise(std::vector<double>{3}).stddev, 0);
}

TEST(Sampling, QuietSamplesStopAtFive) {
  std::mt19937 random(1);
  EXPECT_EQ(sample_with_noise(0.0005, random).size(), 5U);
}

TEST(Sampling, NoisySamplesGoOnUntilTheMedianIsKnownToAboutOnePercent) {
  std::mt19937 random(1);
  int close = 0;
  for (int trial = 0; trial < 100; ++trial) {
    close += std::abs(median(sample_with_noise(0.03, random)) - 1) < 0.015 ? 1 : 0;
  }
  EXPECT_GE(close, 85);
}

TEST(Sampling, TheBudgetEndsItButNotBeforeFiveSamples) {
  EXPECT_FALSE(has_enough(std::vector<double>{1, 2, 3, 4}, Seconds(100), {}));
  EXPECT_TRUE(has_enough(std::vector<double>{1, 2, 3, 4, 5}, Seconds(100), {}));
  EXPECT_FALSE(has_enough(std::vector<double>{1, 2, 3, 4, 5}, Seconds(0.5), {}));
}

TEST(Sampling, PassesFixTheCount) {
  const auto run = [](Count) { return Seconds(1); };
  EXPECT_EQ(take_samples(run, 1, {.passes = 2}, std::identity{}).size(), 2U);
  EXPECT_EQ(take_samples(run, 1, {.passes = 1500}, std::identity{}).size(), 1500U);
}

TEST(Sampling, ShortWorkIsBatchedAndLongWorkIsNot) {
  const SamplingPolicy policy{.warm_up = Seconds(0)};
  const Count batch = warm_up([](Count n) { return Seconds(1e-6) * n; }, policy, std::identity{});
  EXPECT_GE(batch, 2000U);
  EXPECT_LE(batch, 2500U);
  EXPECT_EQ(warm_up([](Count n) { return Seconds(0.01) * n; }, policy, std::identity{}), 1U);
}

TEST(Sampling, ARankGoesOnWhileAnyOtherDoes) {
  int others_want = 8;
  const Agree agree = [&](double mine) {
    return std::max<double>(mine, others_want-- > 0 ? 1 : 0);
  };
  EXPECT_EQ(take_samples([](Count) { return Seconds(1); }, 1, {.passes = 2}, agree).size(), 9U);
}

}  // namespace
}  // namespace shakedown
