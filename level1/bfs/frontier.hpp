#pragma once

#include "level1/bfs/bfs.hpp"

// What the CPU and GPU searches share. The frontier is the set of vertices found last.
namespace shakedown::bfs {

/// Some of the arcs that leave one vertex. A queue of these, unlike one of vertices, spreads a hub
/// over many threads.
class Piece {
 public:
  static constexpr Count longest = 128;

  Piece() = default;
  /// The first of the arcs from `begin` up to `end`, as many as fit.
  constexpr Piece(Count begin, Count end)
      : bits_(begin << length_bits | (end - begin < longest ? end - begin : longest)) {}

  constexpr Count begin() const { return bits_ >> length_bits; }
  constexpr unsigned length() const { return bits_ & ((1U << length_bits) - 1); }

  static constexpr Count most_in(const Graph& graph) {
    return graph.vertices() + graph.arcs() / longest;
  }

 private:
  static constexpr unsigned length_bits = 8;
  static_assert(longest < (1U << length_bits));
  Count bits_;
};

/// Beamer's rule. Top down, a step follows every arc that leaves the frontier. Bottom up, each
/// unvisited vertex looks for a parent and stops at the first, which is cheaper if there are many.
class Direction {
 public:
  explicit constexpr Direction(const Graph& graph)
      : vertices_(graph.vertices()), unexplored_arcs_(graph.arcs()) {}

  /// Call it once for each level. An estimate of the arcs will do.
  constexpr bool goes_bottom_up(Count frontier_arcs) {
    unexplored_arcs_ -= frontier_arcs < unexplored_arcs_ ? frontier_arcs : unexplored_arcs_;
    // Counting the vertices keeps the last, small levels of a mesh from sweeping all of them.
    return frontier_arcs * top_down_cost > unexplored_arcs_ + vertices_;
  }

 private:
  static constexpr Count top_down_cost = 14;
  Count vertices_;
  Count unexplored_arcs_;
};

}  // namespace shakedown::bfs
