#pragma once

#include <span>
#include <vector>

#include "level2/leukocyte/leukocyte.hpp"

namespace shakedown {
class Case;
}

namespace shakedown::leukocyte {

/// To the bit. Gives x and y of each cell.
std::vector<std::int32_t> verify_detection(Case& test, const Problem& problem, const Pixel* video,
                                           const Detection& found);

/// Each frame of each cell is repeated from the snake that was verified in the frame before.
void verify_tracks(Case& test, const Problem& problem, const Pixel* video,
                   std::span<const std::int32_t> centres, const Tracks& tracks);

}  // namespace shakedown::leukocyte
