#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "core/cpu/host_memory.hpp"

namespace shakedown {

/// A graph as its source gives it: in any order, and perhaps with loops and repeated edges.
struct EdgeList {
  /// From 0, in ascending order of the ids that the source uses. Counts of edges are 64-bit.
  using Vertex = std::uint32_t;
  static constexpr Count most_vertices = std::numeric_limits<std::int32_t>::max();

  struct Edge {
    Vertex from;
    Vertex to;
    bool operator==(const Edge&) const = default;
  };

  Count vertices = 0;
  bool directed = false;  ///< if not, each edge also leads back
  HostVector<Edge> edges;
  Count lowest_id = 0;
  HostVector<Count> ids;  ///< of each vertex; empty where they count up from lowest_id

  std::optional<Vertex> vertex_with_id(Count id) const;
};

/// Reads a METIS, DIMACS, SNAP, KONECT, Matrix Market or Rodinia file, plain or gzipped, without
/// its weights. The graph has at least one vertex. Throws InputError, also where the file's content
/// and name leave its format or the direction of its edges open.
EdgeList read_graph(const std::string& path);

/// By its name and its first lines; a format with no mark is read whole. Never throws InputError.
bool looks_like_graph(const std::string& path);

}  // namespace shakedown
