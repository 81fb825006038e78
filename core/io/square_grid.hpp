#pragma once

#include <string>

#include "core/cpu/host_memory.hpp"

namespace shakedown {

struct SquareGrid {
  Count side = 0;
  HostVector<double> values;  ///< row-major
};

struct GridLimits {
  Count side;
  double magnitude;  ///< of a value
};

/// Reads a text file with one number on each line, one row of the grid on each line, an index and a
/// number on each line, or all the numbers on one. Blank lines, lines that begin with '#' and a few
/// lines of title are skipped. Throws InputError.
SquareGrid read_square_grid(const std::string& path, const GridLimits& limits);

/// Whether the file begins as a grid would.
bool looks_like_grid(const std::string& path);

}  // namespace shakedown
