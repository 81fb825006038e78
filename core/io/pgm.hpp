#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/cpu/host_memory.hpp"

namespace shakedown {

/// One or more images of the same size.
struct GreyImages {
  Count width = 0;
  Count height = 0;
  std::vector<unsigned> whites;      ///< the value of white in each image
  HostVector<std::uint16_t> pixels;  ///< image by image, and row by row from the top

  Count count() const { return whites.size(); }
};

struct ImageLimits {
  Count images = 1;
  Count least_side = 1;
  Count most_side;
  Count pixels;  ///< of all the images together
};

/// Reads PGM files, ASCII or binary, of 8 or 16 bits, plain or gzipped. A file may hold several
/// images, one after another. Throws InputError.
GreyImages read_pgm(const std::vector<std::string>& paths, const ImageLimits& limits);

/// Whether the file begins as a PGM image does.
bool looks_like_pgm(const std::string& path);

}  // namespace shakedown
