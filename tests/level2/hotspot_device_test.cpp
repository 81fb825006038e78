#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"

namespace shakedown::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;
using Grid = std::vector<double>;

const std::string hotspot = "level2.hotspot";

Params::Values case_of(Count n, Count steps, const std::string& precision) {
  return {{"n", std::to_string(n)}, {"steps", std::to_string(steps)}, {"precision", precision}};
}

/// The update as Rodinia states it, in resistances and a capacitance.
Grid rodinia(Grid t, const Grid& power, Count steps, double chip_side = 0.016) {
  const auto n = static_cast<Count>(std::sqrt(t.size()));
  const double width = chip_side / static_cast<double>(n);
  const double thickness = 0.0005;
  const double capacitance = 0.5 * 1.75e6 * thickness * width * width;
  const double rx = width / (200 * thickness * width);
  const double rz = thickness / (100 * width * width);
  const double dt = 0.001 / (3e6 / (0.5 * thickness * 1.75e6));
  for (Count step = 0; step < steps; ++step) {
    const Grid old = t;
    for (Count i = 0; i < n * n; ++i) {
      const double across = old[i % n > 0 ? i - 1 : i] + old[i % n < n - 1 ? i + 1 : i];
      const double down = old[i >= n ? i - n : i] + old[i + n < n * n ? i + n : i];
      t[i] +=
          dt / capacitance *
          (power[i] + (across - 2 * old[i]) / rx + (down - 2 * old[i]) / rx + (80 - old[i]) / rz);
    }
  }
  return t;
}

/// Three roundings a step, of the weight and of two sums, on temperatures under 512.
double tolerance(Count steps, const std::string& precision) {
  const double roundoff = precision == "fp32" ? unit_roundoff<float> : 4 * unit_roundoff<double>;
  return static_cast<double>(steps) * 3 * 512 * roundoff;
}

class Hotspot : public OnEachBackend {
 protected:
  /// How an fp32 case ends when its kernel gives `result`.
  Status status_with(Count n, Count steps, const Grid& result) const {
    const auto replace = [&](const Array& array) {
      const std::vector<float> values(result.begin(), result.end());
      array.copy_from(values.data(), {0, values.size()});
    };
    return run(hotspot, case_of(n, steps, "fp32"), {.before_verifying = replace}).status;
  }
};

TEST_P(Hotspot, SolvesRodiniasProblem) {
  for (const std::string precision : {"fp32", "fp64"}) {
    for (const Count n : {1, 2, 3, 50}) {
      Arrays arrays = arrays_of(hotspot, case_of(n, 19, precision));
      const Grid expected = rodinia(arrays["initial_temperature"], arrays["power"], 19);
      EXPECT_THAT(arrays["temperature"], Pointwise(DoubleNear(tolerance(19, precision)), expected))
          << precision << " n=" << n;
    }
  }
}

TEST_P(Hotspot, SolvesRodiniasFiles) {
  const std::vector files{public_data("grids/hotspot_temp_64"),
                          public_data("grids/hotspot_power_64")};
  if (files[0].empty() || files[1].empty()) GTEST_SKIP() << "Rodinia's grids are not at hand";
  Arrays arrays = arrays_of(hotspot, case_of(1, 20, "fp64"), files);
  ASSERT_EQ(arrays["temperature"].size(), 64 * 64);
  EXPECT_EQ(arrays["initial_temperature"][1], 323.898699);
  EXPECT_EQ(arrays["power"][1], 0.002048);
  const Grid expected = rodinia(arrays["initial_temperature"], arrays["power"], 20);
  EXPECT_THAT(arrays["temperature"], Pointwise(DoubleNear(tolerance(20, "fp64")), expected));
}

TEST_P(Hotspot, PassesAcrossTilesStripsAndPasses) {
  std::mt19937 random(7);
  const Count largest = is_emulated() ? 240 : 800;
  for (int trial = 0; trial < (is_emulated() ? 4 : 12); ++trial) {
    // Rows of a multiple of four are aligned, which is another path on a GPU.
    const Count n = round_up(largest / 2 + random() % (largest / 2), trial % 2 == 0 ? 4 : 1);
    const Count steps = 1 + random() % (is_emulated() ? 18 : 50);
    const Params::Values values = case_of(n, steps, trial % 4 < 2 ? "fp32" : "fp64");
    const Outcome outcome = run(hotspot, values);
    EXPECT_EQ(outcome.status, Status::ok) << Params(values).encode() << ": " << outcome.message;
  }
}

SHAKEDOWN_TEST_ON(all_backends(), Hotspot);

/// The problem and its verifier are the same on every back end.
class HotspotDriver : public Hotspot {};

TEST_P(HotspotDriver, PastTheFinestStableGridCellsKeepTheirSize) {
  Arrays arrays = arrays_of(hotspot, case_of(1386, 1, "fp64"));
  const Grid& before = arrays["initial_temperature"];
  const Grid& after = arrays["temperature"];
  const Grid expected = rodinia(before, arrays["power"], 1, 0.016 * 1386 / 1385);
  const auto close = [](double a, double b) { return std::abs(a - b) <= tolerance(1, "fp64"); };
  EXPECT_TRUE(std::ranges::equal(after, expected, close));
}

TEST_P(HotspotDriver, IsWrongAfterNoStepsOrOneTooFew) {
  for (const Count n : {1, 64}) {
    for (const Count steps : {2, 16, 2000}) {
      Arrays shorter = arrays_of(hotspot, case_of(n, steps - 1, "fp32"));
      EXPECT_EQ(status_with(n, steps - 1, shorter["temperature"]), Status::ok);
      EXPECT_EQ(status_with(n, steps, shorter["temperature"]), Status::wrong);
      EXPECT_EQ(status_with(n, steps, shorter["initial_temperature"]), Status::wrong);
    }
  }
}

TEST_P(HotspotDriver, IsWrongWhenOneEdgeWrapsRound) {
  for (const Count n : {8, 64, 300}) {
    Arrays arrays = arrays_of(hotspot, case_of(n, 1, "fp32"));
    const Grid& before = arrays["initial_temperature"];
    const double neighbour_weight = 1.302e-7 * static_cast<double>(n * n);
    // An edge's first cell, the stride along it, and the first cell of the opposite edge.
    const Count last_row = n * (n - 1);
    const std::array<Count, 3> edges[] = {
        {0, 1, last_row}, {last_row, 1, 0}, {0, n, n - 1}, {n - 1, n, 0}};
    for (const auto& [first, stride, opposite] : edges) {
      Grid result = arrays["temperature"];
      for (Count i = 0; i < n * stride; i += stride) {
        result[first + i] += neighbour_weight * (before[opposite + i] - before[first + i]);
      }
      EXPECT_EQ(status_with(n, 1, result), Status::wrong) << "n=" << n << " from " << first;
    }
  }
}

TEST_P(HotspotDriver, IsWrongWhenOneCellIsOffInItsLastBit) {
  const auto nudge = [](double t) { return std::nextafter(static_cast<float>(t), 0.0F); };
  EXPECT_EQ(run(hotspot, case_of(64, 16, "fp32"), corrupting("temperature", 65, nudge)).status,
            Status::wrong);
}

TEST_P(HotspotDriver, NamesFilesThatDoNotBelongTogether) {
  const ScratchFolder folder;
  const std::string temperature = folder.write("temperature", "323\n324\n325\n326\n");
  const std::string power = folder.write("power", "2\n0\n5\n1\n");
  const auto checking = [](const std::vector<std::string>& paths) {
    return [=] { find_benchmark(hotspot).input->check(paths); };
  };
  EXPECT_NO_THROW(checking({temperature, power})());
  EXPECT_THAT(checking({power, temperature}), ThrowsMessage<InputError>(HasSubstr("swapped")));
  EXPECT_THAT(checking({power, power}), ThrowsMessage<InputError>(HasSubstr("the same values")));
  EXPECT_THAT(checking({temperature, folder.write("one", "2\n")}),
              ThrowsMessage<InputError>(HasSubstr("is 1 x 1, but the temperature grid")));
}

SHAKEDOWN_TEST_ON(std::vector<std::string>{"cpu"}, HotspotDriver);

}  // namespace
}  // namespace shakedown::testing
