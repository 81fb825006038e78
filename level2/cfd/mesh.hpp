#pragma once

#include <array>
#include <string>

#include "core/base/random.hpp"
#include "core/cpu/host_memory.hpp"
#include "level2/cfd/cfd.hpp"

namespace shakedown::cfd {

inline constexpr Count most_cells = Count{1} << 30U;

struct Cell {
  float volume;
  std::array<Neighbour, faces> neighbours;
  std::array<std::array<float, axes>, faces> normals;  ///< outward, as long as the face's area
};
using Mesh = HostVector<Cell>;

/// The first `cells` tetrahedra of a block of cubes, each cut into six, whose corners are moved at
/// random. The floor is a wall, and so a rough one; every other boundary is the far field.
Mesh generate_mesh(Count cells, const Random& random);

/// Rodinia's format: the number of cells, then for each its volume and, for each face, a neighbour
/// and a normal. Neighbours count from 1; 0 is a wall, and less is the far field. Throws
/// InputError.
Mesh read_mesh(const std::string& path);

bool looks_like_mesh(const std::string& path);

}  // namespace shakedown::cfd
