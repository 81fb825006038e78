#pragma once

#include "core/base/random.hpp"
#include "core/io/graph_file.hpp"

// Undirected graphs of any number of vertices.
namespace shakedown::bfs {

/// The edges drawn for each vertex of a random graph, as in Graph500.
inline constexpr Count edge_factor = 16;

/// Graph500's skewed degrees, with scrambled ids. Vertex 0 is the likeliest end of an edge.
EdgeList generate_rmat(Count n, const Random& random);

/// Both ends of each edge are uniform.
EdgeList generate_uniform(Count n, const Random& random);

/// The narrowest square that holds n vertices, filled row by row, with four neighbours each.
EdgeList generate_grid(Count n);

}  // namespace shakedown::bfs
