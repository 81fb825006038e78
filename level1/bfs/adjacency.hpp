#pragma once

#include <optional>

#include "core/io/graph_file.hpp"

namespace shakedown::bfs {

/// The neighbours of vertex v are those from starts[v] up to starts[v + 1]. They ascend, and v is
/// not among them.
struct Adjacency {
  HostVector<Count> starts;
  HostVector<EdgeList::Vertex> neighbours;

  bool operator==(const Adjacency&) const = default;
};

struct HostGraph {
  Adjacency out;
  std::optional<Adjacency> in;  ///< absent if every arc has its reverse

  Count vertices() const { return out.starts.size() - 1; }
};

/// Drops loops and repeated edges. The result does not depend on the number of threads.
HostGraph compress(EdgeList list);

}  // namespace shakedown::bfs
