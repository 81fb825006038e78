#include "level1/bfs/generate.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/cpu/threads.hpp"

namespace shakedown::bfs {
namespace {

using Edge = EdgeList::Edge;
using Vertex = EdgeList::Vertex;

template <typename Draw>
EdgeList draw_edges(Count n, const Draw& draw) {
  EdgeList graph{.vertices = n, .edges = HostVector<Edge>(checked_product({n, edge_factor}))};
  cpu::parallel_for(graph.edges.size(), [&](cpu::Range range) {
    for (Count i = range.begin; i < range.end; ++i) graph.edges[i] = draw(i);
  });
  return graph;
}

/// R-MAT chooses a quadrant of the matrix for each bit of an edge's ends. This table makes four of
/// those choices from 16 random bits.
class Quadrants {
 public:
  static constexpr unsigned depth = 4;
  static constexpr unsigned random_bits = 16;

  Quadrants() : cells_(Count{1} << random_bits) {
    constexpr std::array chances{0.57, 0.19, 0.19, 0.05};
    double cumulative = 0;
    auto filled = cells_.begin();
    for (unsigned cell = 0; cell < side * side; ++cell) {
      double chance = 1;
      for (unsigned bit = 0; bit < depth; ++bit) {
        chance *= chances[2 * (cell / side >> bit & 1U) + (cell >> bit & 1U)];
      }
      cumulative += chance;
      const auto end = cells_.begin() + std::lround(std::ldexp(cumulative, random_bits));
      std::fill(filled, end, static_cast<std::uint8_t>(cell));
      filled = end;
    }
  }

  Edge descend(Edge edge, std::uint16_t random) const {
    const unsigned cell = cells_[random];
    return {edge.from * side + cell / side, edge.to * side + cell % side};
  }

 private:
  static constexpr unsigned side = 1U << depth;
  std::vector<std::uint8_t> cells_;
};

/// Permutes the numbers of `scale` bits, leaving 0 where it is.
Count scramble(Count id, unsigned scale) {
  const Count mask = (Count{1} << scale) - 1;
  for (const Count odd : {0x9E37'79B1U, 0x85EB'CA6BU}) {
    id = id * odd & mask;
    id ^= id >> (scale / 2 + 1);
  }
  return id;
}

}  // namespace

EdgeList generate_rmat(Count n, const Random& random) {
  const auto scale = static_cast<unsigned>(std::bit_width(n - 1));
  const Quadrants quadrants;
  // Unless n is a power of two, some vertices stand for two of R-MAT's.
  const auto vertex = [&](Count id) {
    return static_cast<Vertex>(scramble(id, scale) * n >> scale);
  };
  return draw_edges(n, [&](Count i) {
    Edge edge{};
    unsigned decided = 0;
    for (Count word = 2 * i; decided < scale; ++word) {  // two cover the widest ids
      const std::uint64_t bits = random.bits(word);
      for (unsigned used = 0; used < 64 && decided < scale; used += Quadrants::random_bits) {
        edge = quadrants.descend(edge, static_cast<std::uint16_t>(bits >> used));
        decided += Quadrants::depth;
      }
    }
    return Edge{vertex(edge.from), vertex(edge.to)};
  });
}

EdgeList generate_uniform(Count n, const Random& random) {
  return draw_edges(n, [&](Count i) {
    return Edge{static_cast<Vertex>(random.below(2 * i, n)),
                static_cast<Vertex>(random.below(2 * i + 1, n))};
  });
}

EdgeList generate_grid(Count n) {
  const auto width = static_cast<Vertex>(std::ceil(std::sqrt(static_cast<double>(n))));
  EdgeList graph{.vertices = n};
  graph.edges.reserve(2 * n);
  for (Vertex vertex = 0; vertex < n; ++vertex) {
    if (vertex + 1 < n && (vertex + 1) % width != 0) graph.edges.push_back({vertex, vertex + 1});
    if (vertex + width < n) graph.edges.push_back({vertex, vertex + width});
  }
  return graph;
}

}  // namespace shakedown::bfs
