#include "parallel/pairing.hpp"

namespace shakedown {

std::vector<Turn> turns_of(int rank, int size) {
  const int half = size / 2;
  // The lower half leads the next half, which then leads in turn. In an odd world that leaves the
  // last rank to lead in a round of its own.
  const auto round_led_by = [&](int leader) { return leader / half; };
  const int follower = (rank + half) % size;
  const int leader = (rank - half + size) % size;
  std::vector<Turn> turns(round_led_by(size - 1) + 1);
  turns[round_led_by(rank)] = {Turn::Role::lead, follower};
  turns[round_led_by(leader)] = {Turn::Role::follow, leader};
  return turns;
}

}  // namespace shakedown
