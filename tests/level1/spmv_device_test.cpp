#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <random>
#include <set>

#include "core/base/text.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"

namespace shakedown::testing {
namespace {

using ::testing::HasSubstr;

const std::vector<std::string> precisions{"fp64", "fp32"};

class Spmv : public OnEachBackend {
 protected:
  /// `rest` starts at the size line.
  std::string write_matrix(const std::string& rest) const {
    return folder_.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n" + rest);
  }

  Outcome run_file(const std::string& path, const std::string& precision,
                   const CaseHooks& hooks = {}) const {
    return run("level1.spmv", {{"precision", precision}}, hooks, {path});
  }

  /// Rows of these lengths, whose entries are all `value`.
  std::string write_rows(const std::vector<Count>& lengths, double value) const {
    std::string text = fmt::format("{} {} {}\n", lengths.size(), std::ranges::max(lengths),
                                   std::reduce(lengths.begin(), lengths.end()));
    for (Count row = 0; row < lengths.size(); ++row) {
      for (Count j = 0; j < lengths[row]; ++j)
        text += fmt::format("{} {} {}\n", row + 1, j + 1, value);
    }
    return write_matrix(text);
  }

  void expect_closed_form(const std::vector<Count>& lengths) const {
    std::vector<double> expected;
    for (const Count length : lengths) {
      const Count sum = length / 7 * 28 + length % 7 * (length % 7 + 1) / 2;
      expected.push_back(static_cast<double>(sum));
    }
    const std::string path = write_rows(lengths, 1);
    for (const std::string& precision : precisions) {
      EXPECT_EQ(arrays_of("level1.spmv", {{"precision", precision}}, {path})["y"], expected);
    }
  }

 private:
  ScratchFolder folder_;
};

void expect_close(double found, const std::string& text, double tolerance) {
  const double expected = std::stod(text);
  if (std::isfinite(expected)) {
    EXPECT_NEAR(found, expected, tolerance * expected);
  } else {
    EXPECT_THAT(found, ::testing::NanSensitiveDoubleEq(expected));
  }
}

TEST_P(Spmv, AgreesWithScipyOnThePublicMatricesAndRefusesComplexOnes) {
  std::ifstream table(public_data("matrices/expected.tsv"));
  if (!table) GTEST_SKIP() << "the public matrices are absent";
  const std::set<std::string> complex{"oddities/array_hermitian.mtx",
                                      "oddities/coordinate_hermitian_row.mtx",
                                      "oddities/coordinate_hermitian_row_general.mtx",
                                      "oddities/eye3_complex.mtx",
                                      "oddities/ss_cha.mtx",
                                      "real/young1c.mtx"};
  Count compared = 0;
  std::string line;
  for (std::getline(table, line); std::getline(table, line);) {
    SCOPED_TRACE(line);
    const std::vector<std::string> fields = split(line, '\t');
    if (fields.at(1).empty()) continue;
    const std::string path = public_data("matrices/" + fields[0]);
    if (complex.contains(fields[0])) {
      EXPECT_THAT(run_file(path, "fp64").message, HasSubstr(":1: complex"));
      continue;
    }
    for (const std::string& precision : precisions) {
      if (is_emulated() && precision == "fp32") continue;
      Arrays arrays = arrays_of("level1.spmv", {{"precision", precision}}, {path});
      EXPECT_EQ(arrays["y"].size(), std::stoul(fields[1]));
      EXPECT_EQ(arrays["x"].size(), std::stoul(fields[2]));
      EXPECT_EQ(arrays["values"].size(), std::stoul(fields[3]));
      double sum = 0;
      double squares = 0;
      for (const double value : arrays["values"]) sum += std::abs(value);
      for (const double value : arrays["y"]) squares += value * value;
      const double tolerance = precision == "fp64" ? 1e-11 : 1e-5;
      expect_close(sum, fields[4], tolerance);
      expect_close(std::sqrt(squares), fields[5], tolerance);
      ++compared;
    }
  }
  EXPECT_GT(compared, 0U);
}

TEST_P(Spmv, IsRightAtEveryShortRowLength) {
  std::vector<Count> lengths(140);
  std::iota(lengths.begin(), lengths.end(), 0);
  expect_closed_form(lengths);
}

TEST_P(Spmv, IsRightWhereRowsJustFitOrJustOverflowATile) {
  expect_closed_form({2047, 1, 2048, 0, 2049, 0, 0, 4096, 1024, 1024, 4097, 255, 256, 257});
}

TEST_P(Spmv, IsRightWithOneHugeRowAmongManyEmptyOnes) {
  std::vector<Count> lengths(5000);
  lengths[2500] = 140'000;
  expect_closed_form(lengths);
}

TEST_P(Spmv, IsRightOnRandomMixturesOfShortAndLongRows) {
  std::mt19937 random(1);
  for (const Count longest_short : {1, 3, 9, 40}) {
    std::vector<Count> lengths(1 + random() % 1500);
    for (Count& length : lengths)
      length = random() % (random() % 100 == 0 ? 1200 : longest_short + 1);
    expect_closed_form(lengths);
  }
}

TEST_P(Spmv, NoticesOneLostEntryInALongRow) {
  const auto lose = [](double amount) {
    return corrupting("y", 0, [=](double y) { return y - amount; });
  };
  EXPECT_EQ(run_file(write_rows({20'000}, 1), "fp32", lose(1)).status, Status::wrong);
  const std::string fractions = write_rows({20'000}, 0.1);
  EXPECT_EQ(run_file(fractions, "fp32").status, Status::ok);
  EXPECT_EQ(run_file(fractions, "fp64", lose(1e-7)).status, Status::wrong);
}

TEST_P(Spmv, AcceptsANonFiniteResultOnlyWhereTheInputMakesIt) {
  const std::string path =
      write_matrix("5 2 6\n1 1 nan\n2 1 inf\n2 2 1\n3 1 inf\n3 2 -inf\n4 1 .5\n");
  const std::vector<std::pair<Count, double>> faults{{0, 0},   {0, HUGE_VAL}, {1, -HUGE_VAL},
                                                     {1, NAN}, {1, 2},        {2, HUGE_VAL},
                                                     {3, NAN}, {3, HUGE_VAL}, {4, NAN}};
  for (const std::string& precision : precisions) {
    EXPECT_EQ(run_file(path, precision).status, Status::ok);
    for (const auto& fault : faults) {
      const CaseHooks hooks = corrupting("y", fault.first, [&](double) { return fault.second; });
      EXPECT_EQ(run_file(path, precision, hooks).status, Status::wrong)
          << fault.first << " " << fault.second;
    }
  }
}

TEST_P(Spmv, NeverTakesPoisonForTheNanThatIsDue) {
  const std::string path = write_matrix("1 1 1\n1 1 -nan(0xfffffffffffff)\n");
  const CaseHooks idle{.before_verifying = [](const Array& array) { array.poison(); }};
  for (const std::string& precision : precisions) {
    EXPECT_EQ(run_file(path, precision).status, Status::ok);
    EXPECT_EQ(run_file(path, precision, idle).status, Status::wrong);
  }
}

TEST_P(Spmv, IsSkippedInAPrecisionThatCannotHoldTheMatrix) {
  const std::map<std::string, std::string> reasons{{"1 1 1e39", "row 1 may overflow fp32"},
                                                   {"2 7 1e38", "row 2 may overflow fp32"},
                                                   {"1 1 1e-60", "every value underflows fp32"}};
  for (const auto& [entry, reason] : reasons) {
    const std::string path = write_matrix("2 7 1\n" + entry);
    const Outcome outcome = run_file(path, "fp32");
    EXPECT_EQ(outcome.status, Status::skipped);
    EXPECT_THAT(outcome.message, HasSubstr(reason));
    EXPECT_EQ(run_file(path, "fp64").status, Status::ok);
  }
}

TEST_P(Spmv, PassesWhenOnlySomeValuesUnderflow) {
  const std::string path = write_matrix("3 3 4\n1 1 1\n2 2 1e-41\n2 3 3e-44\n3 3 1e-320\n");
  for (const std::string& precision : precisions) {
    EXPECT_EQ(run_file(path, precision).status, Status::ok);
  }
}

TEST_P(Spmv, IsSkippedForAMatrixWithoutRows) {
  EXPECT_EQ(run_file(write_matrix("0 3 0\n"), "fp64").status, Status::skipped);
}

TEST_P(Spmv, GeneratesUnevenRowsOfAscendingColumnsNearTheDiagonal) {
  constexpr Count n = 6000;
  Arrays arrays = arrays_of("level1.spmv", {{"n", std::to_string(n)}, {"row_length", "8"}});
  const std::vector<double>& starts = arrays["row_starts"];
  ASSERT_EQ(starts.size(), n + 1);
  EXPECT_NEAR(starts.back() / n, 8, 0.5);
  std::ptrdiff_t longest = 0;
  for (Count row = 0; row < n; ++row) {
    const auto first = arrays["columns"].begin() + std::lround(starts[row]);
    const auto last = arrays["columns"].begin() + std::lround(starts[row + 1]);
    longest = std::max(longest, last - first);
    ASSERT_EQ(std::adjacent_find(first, last, std::greater_equal<>()), last);
    ASSERT_LT(last[-1], std::min(n, row + 4096));
    ASSERT_GT(*first + 4096, row);
  }
  EXPECT_GT(longest, 80);
}

SHAKEDOWN_TEST_ON(all_backends(), Spmv);

}  // namespace
}  // namespace shakedown::testing
