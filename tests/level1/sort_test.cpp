#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "core/cpu/threads.hpp"
#include "level1/sort/verify.hpp"

namespace shakedown::sort {
namespace {

using ::testing::HasSubstr;

/// The check's complaint about the input's pairs in this order; empty if it has none.
std::string complaint(const std::vector<Word>& keys, const std::vector<Count>& origins) {
  std::vector<Word> values(origins.size());
  std::ranges::transform(origins, values.begin(), value_of);
  try {
    check_values(values, [&](Count i) { return keys.at(i); });
  } catch (const WrongResult& wrong) {
    return wrong.what();
  }
  return "";
}

TEST(SortCheck, NamesTheFirstFaultAndItsKind) {
  const std::vector<Word> keys{7, 3, 7, 0};
  EXPECT_EQ(complaint(keys, {3, 1, 0, 2}), "");
  EXPECT_THAT(complaint(keys, {1, 3, 2, 0}),
              ::testing::AllOf(HasSubstr("output_values[1] is "), HasSubstr("out of order")));
  EXPECT_THAT(complaint(keys, {3, 1, 2, 0}),
              HasSubstr("not stable: pair 0 with key 7 follows pair 2 with key 7"));
  EXPECT_THAT(complaint(keys, {3, 1, 0, 0}), HasSubstr("a repeat"));
  EXPECT_THAT(complaint(keys, {3, 1, 0, 4}), HasSubstr("not a value of the input"));
}

TEST(SortCheck, AcceptsOnlyTheStableOrderOfAllPossibleOutputs) {
  const std::vector<Word> keys{0xFFFF'FFFF, 0, 0xFFFF'FFFF, 0};
  constexpr Count choices = 5;  // one of them is no pair of the input
  std::vector<std::vector<Count>> accepted;
  for (Count code = 0; code < choices * choices * choices * choices; ++code) {
    std::vector<Count> origins;
    for (Count rest = code; origins.size() < keys.size(); rest /= choices) {
      origins.push_back(rest % choices);
    }
    if (complaint(keys, origins).empty()) accepted.push_back(origins);
  }
  EXPECT_THAT(accepted, ::testing::ElementsAre(::testing::ElementsAre(1, 3, 0, 2)));
}

TEST(SortCheck, SeesASwapAtEverySeamBetweenThreads) {
  const Count before = cpu::thread_count();
  cpu::start_threads(cpu::Processors(5), false);
  const std::vector<Word> keys(12, 9);
  for (Count i = 1; i < keys.size(); ++i) {
    std::vector<Count> origins(keys.size());
    std::iota(origins.begin(), origins.end(), 0);
    std::swap(origins[i - 1], origins[i]);
    EXPECT_THAT(complaint(keys, origins), HasSubstr("[" + std::to_string(i) + "]"));
  }
  cpu::start_threads(cpu::Processors(before), false);
}

TEST(SortCheck, TellsTheOriginOfEveryPairUpToTheLimit) {
  for (const Count index : {Count{0}, Count{1}, most_pairs / 2, most_pairs - 1}) {
    EXPECT_EQ(origin_of(value_of(index)), index);
  }
}

}  // namespace
}  // namespace shakedown::sort
