#pragma once

#include <vector>

namespace shakedown {

/// What a rank does in one round.
struct Turn {
  enum class Role { rest, lead, follow };
  Role role = Role::rest;
  int partner = -1;
};

/// Each of two or more ranks leads once and follows once, in rounds of disjoint pairs: two rounds,
/// or three for an odd number. Its partner is half the world away, and so on another node when
/// ranks fill the nodes in order.
std::vector<Turn> turns_of(int rank, int size);

}  // namespace shakedown
