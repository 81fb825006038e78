#pragma once

#include "results/verdict/peer_group.hpp"

// What peers cannot judge: a large part of the fleet that is slower than the rest.
namespace shakedown {

struct TwoSpeeds {
  double fast = no_value;
  double slow = no_value;
  std::vector<int> slow_hosts;  ///< none if there is one speed
};

/// Where a quarter or more of the nodes are clearly faster than all the others.
TwoSpeeds find_two_speeds(const PeerGroup& group);

}  // namespace shakedown
