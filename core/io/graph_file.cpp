#include "core/io/graph_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/io/graph_text.hpp"
#include "core/io/matrix_market.hpp"

namespace shakedown {
namespace {

enum class Format { matrix_market, metis, dimacs, rodinia, edge_list };

constexpr Count lines_to_compare = 64;
constexpr Count most_metis_header_fields = 4;

bool has_metis_name(const std::string& path) {
  std::string name = lower_case(path);
  if (name.ends_with(".gz")) name.resize(name.rfind('.'));
  return name.ends_with(".graph") || name.ends_with(".mgraph") || name.ends_with(".metis");
}

/// Moves on through the text.
bool lines_differ_in_length(GraphText& text) {
  const Count fields = text.fields_left();
  for (Count line = 0; line < lines_to_compare && text.next_line(); ++line) {
    if (text.fields_left() != fields) return true;
  }
  return false;
}

/// METIS and Rodinia have no mark, but their counts must all agree, so a file of another kind is
/// refused by their readers. Any table of numbers passes for an edge list, which therefore needs
/// one.
Format format_of(const std::string& path) {
  if (looks_like_matrix_market(path)) return Format::matrix_market;
  GraphText text(path);
  if (text.preamble().matrix_market) return Format::matrix_market;
  const std::string first = lower_case(text.peek());
  if (first == "p" || first == "a" || first == "e") return Format::dimacs;
  if (has_metis_name(path)) return Format::metis;
  if (text.preamble().directed.has_value()) return Format::edge_list;

  const Count fields = text.fields_left();
  const Count line = text.line_number();
  if (fields == 1) {
    if (text.next_line() && text.fields_left() == 2) return Format::rodinia;
    throw text.error("after a lone count, Rodinia's format has two numbers on each line");
  }
  if (fields <= most_metis_header_fields && lines_differ_in_length(text)) return Format::metis;
  throw InputError(path, line,
                   "the format is unclear; start an edge list with the line '# Directed graph' or "
                   "'# Undirected graph', or end a METIS file's name with .graph");
}

EdgeList read_adjacency_matrix(const std::string& path) {
  const SparseMatrix matrix = read_matrix_market(path);
  if (matrix.rows != matrix.columns || matrix.rows == 0) {
    throw InputError(path, fmt::format("a graph's matrix must be square and not empty, but the "
                                       "size line says {} by {}",
                                       matrix.rows, matrix.columns));
  }
  EdgeList graph{.vertices = matrix.rows, .directed = true, .lowest_id = 1};
  graph.edges.reserve(matrix.entries.size());
  for (const auto& entry : matrix.entries) graph.edges.push_back({entry.row, entry.column});
  return graph;
}

}  // namespace

std::optional<EdgeList::Vertex> EdgeList::vertex_with_id(Count id) const {
  if (ids.empty()) {
    if (id < lowest_id || id - lowest_id >= vertices) return std::nullopt;
    return static_cast<Vertex>(id - lowest_id);
  }
  const auto place = std::ranges::lower_bound(ids, id);
  if (place == ids.end() || *place != id) return std::nullopt;
  return static_cast<Vertex>(place - ids.begin());
}

EdgeList read_graph(const std::string& path) try {
  const Format format = format_of(path);
  if (format == Format::matrix_market) return read_adjacency_matrix(path);
  GraphText text(path);
  if (format == Format::metis) return read_metis(text);
  if (format == Format::dimacs) return read_dimacs(text);
  return format == Format::rodinia ? read_rodinia_graph(text) : read_edge_list(text);
} catch (const OutOfMemory& cause) {
  throw InputError(path, cause.what());
}

bool looks_like_graph(const std::string& path) {
  constexpr Count dimacs_problem_fields = 4;
  if (looks_like_matrix_market(path) || has_metis_name(path)) return true;
  try {
    const GraphText text(path);
    if (text.preamble().matrix_market || text.preamble().directed.has_value()) return true;
    if (lower_case(text.peek()) == "p" && text.fields_left() == dimacs_problem_fields) return true;
    // Images, tables and thermodynamic data can all begin as the formats without a mark do.
    read_graph(path);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace shakedown
