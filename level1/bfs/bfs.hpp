#pragma once

#include "core/device/kernel.hpp"
#include "core/io/graph_file.hpp"

namespace shakedown::bfs {

using Vertex = EdgeList::Vertex;
using Level = std::int32_t;
inline constexpr Level unreached = -1;

/// The neighbours of vertex v are those from starts[v] up to starts[v + 1]. Each is one arc.
struct Arcs {
  DeviceSpan<const Count> starts;
  DeviceSpan<const Vertex> neighbours;
};

/// In an undirected graph, `in` and `out` are the same arrays.
struct Graph {
  Arcs out;
  Arcs in;

  constexpr Count vertices() const { return out.starts.size() - 1; }
  constexpr Count arcs() const { return out.neighbours.size(); }
  constexpr bool is_undirected() const { return in.starts.data() == out.starts.data(); }
};

/// Gives each vertex its distance in arcs from the source, or `unreached`.
struct Search : Kernel<void(Vertex source, DeviceSpan<Level> levels, Stream&), Graph> {};

}  // namespace shakedown::bfs
