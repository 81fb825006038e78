#include "core/io/square_grid.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "core/base/error.hpp"
#include "tests/support/files.hpp"

namespace shakedown::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class GridFile : public ::testing::Test {
 protected:
  SquareGrid read(std::string_view text) const {
    return read_square_grid(folder.write("grid", text), {.side = 12, .magnitude = 1e6});
  }
  void expect_refusal(std::string_view text, const std::string& message) const {
    EXPECT_THAT([&] { read(text); }, ThrowsMessage<InputError>(HasSubstr(message))) << text;
  }

  ScratchFolder folder;
};

std::string repeated(std::string_view text, Count times) {
  std::string all;
  for (Count i = 0; i < times; ++i) all += text;
  return all;
}

TEST_F(GridFile, IsTheSameHoweverItWasSaved) {
  for (const char* text : {
           "1.5\n2\n-3\n0.25\n",
           "\xEF\xBB\xBF+1.5\r\n\r\n2.\r\n-3E0 \r\n.25",
           "Temperature of chip 7\n-----\n1.5\n# half way\n2\n-3\n2.5D-1\n\n",
           "1.5,2\n-3,0.25\n,\n",
           "a;b\n\"1.5\";\"2\"\n\"-3\";\"0.25\"\n",
           "  1.5\t 2\n -3\t 0.25\n",
           "1.5, 2, -3, 0.25\n",
           "0\t1.5\n1\t2\n2\t-3\n3\t0.25\n",
           "index,value\n1,1.5\n2,2\n3,-3\n4,0.25\n",
       }) {
    const SquareGrid grid = read(text);
    EXPECT_EQ(grid.side, 2) << text;
    EXPECT_THAT(grid.values, ElementsAre(1.5, 2, -3, 0.25)) << text;
  }
}

TEST_F(GridFile, KeepsEveryBitInEachLayoutAtEachSize) {
  std::mt19937 random(1);
  for (Count side = 1; side <= 12; ++side) {
    std::vector<double> values(side * side);
    std::array<std::string, 3> layouts;
    for (Count i = 0; i < values.size(); ++i) {
      values[i] = std::uniform_real_distribution<double>(-500, 500)(random);
      layouts[0] += fmt::format("{}\n", values[i]);
      layouts[1] += fmt::format("{}\t{}\n", i, values[i]);
      layouts[2] += fmt::format("{}{}", values[i], (i + 1) % side == 0 ? '\n' : ',');
    }
    for (const std::string& text : layouts) {
      EXPECT_THAT(read(text).values, ElementsAreArray(values)) << text;
    }
  }
}

TEST_F(GridFile, OfTwoRowsIsNotTakenForIndices) {
  EXPECT_THAT(read("0 5\n1 6\n").values, ElementsAre(0, 5, 1, 6));
}

TEST_F(GridFile, WithDecimalCommasIsRefused) {
  for (const char* text : {"323,5\n324,5\n325,5\n326,5\n", "0,5\n1,5\n2,5\n3,5\n", "0,002\n",
                           "1,5;2,5\n3,5;4,5\n", "0\t1,5\n", "\"1,5\"\n", "1\n2,5\n3\n4\n"}) {
    expect_refusal(text, "decimal comma");
  }
}

TEST_F(GridFile, ThatIsFaultyIsRefusedWithLineAndCause) {
  expect_refusal("", "grid:1: the file holds no numbers");
  expect_refusal("1\n2\nhot\n4\n", "grid:3: 'hot' is not a number");
  expect_refusal("323K\n", "grid:1: '323K' is not a number");
  expect_refusal("1\nnan\n3\n4\n", "grid:2: nan is not between");
  expect_refusal("1\n2\n-1e7\n4\n", "grid:3: -10000000 is not between");
  expect_refusal("1\n2\n3\n", "grid:3: 3 numbers do not make a square grid");
  expect_refusal("1 2 3\n4 5\n", "grid:2: this line has 2 numbers, but those before it have 3");
  expect_refusal(repeated("1 2 3 4 5 6 7 8\n", 2), "grid:2: 2 rows of 8 numbers are not a square");
  expect_refusal(repeated("1 2 3 4\n", 16), "grid:5: more than 4 rows");
  expect_refusal("0\t1\n1\t2\n3\t3\n4\t4\n", "grid:3: of two numbers on each line");
  expect_refusal("0\t\n1\t\n2\t\n3\t\n", "an index but no value");
  expect_refusal("1 NA 3\n4 5 6\n7 8 9\n", "line 1 is not all numbers");
  expect_refusal(repeated("words\n", 100), "grid:17: 'words' is not a number");
}

TEST_F(GridFile, PastTheLimitIsRefusedAtOnce) {
  expect_refusal(repeated("1\n", 400), "grid:145: the grid is larger than the limit of 12 x 12");
  expect_refusal(repeated(repeated("1 ", 13) + "\n", 13), "grid:2: the grid is larger");
}

TEST_F(GridFile, IsToldFromOtherFiles) {
  EXPECT_TRUE(looks_like_grid(folder.write("grid", "title\n323.5\n")));
  EXPECT_FALSE(looks_like_grid(folder.write("fasta", ">one\nACGT\n")));
  EXPECT_FALSE(looks_like_grid(
      folder.write("matrix", "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n")));
  EXPECT_FALSE(looks_like_grid(folder.path("missing")));
}

}  // namespace
}  // namespace shakedown::testing
