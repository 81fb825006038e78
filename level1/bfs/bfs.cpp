#include "level1/bfs/bfs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/benchmark/case.hpp"
#include "core/benchmark/time_split.hpp"
#include "level1/bfs/adjacency.hpp"
#include "level1/bfs/generate.hpp"

namespace shakedown::bfs {
namespace {

constexpr Count highest_source = Count{1} << 53U;  // a parameter's limit is a double

EdgeList make_edges(const Case& test) {
  if (!test.files().empty()) return read_graph(test.files().front());
  const std::string& kind = test.choice("graph");
  const Count n = test.count("n");
  if (kind == "grid") return generate_grid(n);
  return (kind == "rmat" ? generate_rmat : generate_uniform)(n, test.random("edges"));
}

Vertex find_source(const EdgeList& list, Count id) {
  if (id == 0) return 0;
  if (const auto vertex = list.vertex_with_id(id)) return *vertex;
  const Count highest = list.ids.empty() ? list.lowest_id + list.vertices - 1 : list.ids.back();
  const bool has_gaps = highest - list.lowest_id >= list.vertices;
  throw Skipped(
      fmt::format("needs another source: the graph has no vertex {}; its ids run from {} to {}{}",
                  id, list.lowest_id, highest, has_gaps ? ", with gaps" : ""));
}

/// The source is at level 0, and any other vertex is one past the lowest of those that lead to it.
/// Only the true distances satisfy that everywhere, and it takes no search to check.
void verify_levels(const HostGraph& graph, Vertex source, std::span<const Level> levels) {
  const Adjacency& in = graph.in ? *graph.in : graph.out;
  const auto due = [&](Count vertex) {
    if (vertex == source) return Level{0};
    constexpr auto none = static_cast<std::uint32_t>(unreached);
    std::uint32_t lowest = none;
    for (Count arc = in.starts[vertex]; arc < in.starts[vertex + 1]; ++arc) {
      lowest = std::min(lowest, static_cast<std::uint32_t>(levels[in.neighbours[arc]]));
    }
    return lowest == none ? unreached : static_cast<Level>(lowest + 1);
  };
  Mismatches mismatches;
  cpu::parallel_for(levels.size(), [&](cpu::Range vertices) {
    Count wrong = 0;
    Count first = 0;
    for (Count vertex = vertices.begin; vertex < vertices.end; ++vertex) {
      if (levels[vertex] != due(vertex) && wrong++ == 0) first = vertex;
    }
    if (wrong > 0) mismatches.add(wrong, first, levels[first], {static_cast<double>(due(first))});
  });
  mismatches.check("levels", levels.size());
}

/// Those that leave a reached vertex, whether or not the search had to look at them.
Count traversed_edges(const HostGraph& graph, std::span<const Level> levels) {
  const HostVector<Count>& starts = graph.out.starts;
  Count arcs = 0;
  for (Count vertex = 0; vertex < levels.size(); ++vertex) {
    if (levels[vertex] != unreached) arcs += starts[vertex + 1] - starts[vertex];
  }
  return graph.in ? arcs : arcs / 2;
}

void run_bfs(Case& test) {
  EdgeList list = make_edges(test);
  const Vertex source = find_source(list, test.count("source"));
  const HostGraph graph = compress(std::move(list));
  const auto upload = [&](const std::string& prefix, const Adjacency& adjacency) {
    return Arcs{test.upload(prefix + "starts", adjacency.starts),
                test.upload(prefix + "neighbours", adjacency.neighbours)};
  };
  const Arcs out = upload("", graph.out);
  const Arcs in = graph.in ? upload("in_", *graph.in) : out;
  const auto levels = test.output<Level>("levels", graph.vertices());
  const auto search = test.kernel<Search>(Graph{out, in});

  const Timing time = test.time([&](Stream& stream) { search(source, levels, stream); });

  Count edges = 0;
  test.verify(levels, [&](std::span<const Level> found) {
    verify_levels(graph, source, found);
    edges = traversed_edges(graph, found);
  });
  test.report_rate("rate", static_cast<double>(edges) / 1e9, time);
}

/// A mistyped source must not leave the other cases to pass without it.
void check_source(const Params& params, const std::vector<std::string>& files) {
  const Count source = params.count("source");
  if (source == 0 || (files.empty() && params.text("n") == "auto")) return;
  try {
    find_source(files.empty() ? EdgeList{.vertices = params.count("n")} : read_graph(files.front()),
                source);
  } catch (const Skipped& reason) {
    throw UsageError(std::string("level1.bfs ") + reason.what());
  }
}

Count vertices_beyond_cache(const Model& model, const Params& params) {
  const Count degree = params.text("graph") == "grid" ? 4 : 2 * edge_factor;
  return ceil_div(model.bytes_beyond_cache(),
                  degree * sizeof(Vertex) + sizeof(Count) + sizeof(Level));
}

const Registration registration{{
    .name = "level1.bfs",
    .summary = "Breadth-first search of a graph (graph traversal)",
    .parameters =
        {choice("graph", "The kind of generated graph", {"rmat", "uniform", "grid"}),
         count("n", "Vertices of the generated graph",
               {.tiny = 600,
                .small = 1 << 16,
                .medium = 1 << 20,
                .large = 1 << 24,
                .automatic = vertices_beyond_cache,
                .most = EdgeList::most_vertices}),
         count(
             "source", "The id of the vertex to start from; 0 is the lowest there is",
             {.tiny = 0, .small = 0, .medium = 0, .large = 0, .least = 0, .most = highest_source})},
    .metrics = with_time_split(
        {rate_metric("GTEPS",
                     "distinct edges that leave a reached vertex, without loops and an "
                     "undirected one counted once / time")}),
    .input =
        Input{.help = "A graph in METIS, DIMACS, SNAP, KONECT, Matrix Market or Rodinia "
                      "format, plain or gzipped",
              .replaces = {"graph", "n"},
              .recognises = looks_like_graph,
              .check = [](const std::vector<std::string>& paths) { read_graph(paths.front()); }},
    .counts_transfers = true,
    .check = check_source,
    .run = run_bfs,
}};

}  // namespace
}  // namespace shakedown::bfs
