#include "parallel/pairing.hpp"

#include <gmock/gmock.h>

namespace shakedown {
namespace {

TEST(Pairing, EveryRankLeadsOnceAndFollowsOnceAndPartnersAgree) {
  for (const int size : {2, 3, 4, 5, 6, 7, 8, 9, 63, 64, 9999, 10'000}) {
    for (int rank = 0; rank < size; ++rank) {
      const std::vector<Turn> turns = turns_of(rank, size);
      ASSERT_EQ(std::ssize(turns), 2 + size % 2);
      ASSERT_EQ(std::ranges::count(turns, Turn::Role::lead, &Turn::role), 1);
      ASSERT_EQ(std::ranges::count(turns, Turn::Role::follow, &Turn::role), 1);
      for (std::size_t round = 0; round < turns.size(); ++round) {
        if (turns[round].role == Turn::Role::rest) continue;
        const Turn theirs = turns_of(turns[round].partner, size)[round];
        ASSERT_EQ(theirs.partner, rank);
        ASSERT_NE(theirs.role, turns[round].role);
      }
    }
  }
}

}  // namespace
}  // namespace shakedown
