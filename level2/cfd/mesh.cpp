#include "level2/cfd/mesh.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/cpu/threads.hpp"
#include "core/io/fields.hpp"
#include "core/io/line_reader.hpp"

namespace shakedown::cfd {
namespace {

using Point = std::array<double, axes>;
using Corner = std::array<Count, axes>;

/// A tetrahedron's corners are a path across its cube, along the axes in one of these orders.
constexpr std::array<Corner, 6> paths{
    {{0, 1, 2}, {0, 2, 1}, {2, 0, 1}, {2, 1, 0}, {1, 2, 0}, {1, 0, 2}}};
/// Rodinia's step, against the longest that is stable, grows with the root of a cell's size.
constexpr double cube_edge = 0.25;
/// In edges. No tetrahedron can turn inside out.
constexpr double most_shift = 0.1;

Point minus(const Point& a, const Point& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }

struct Block {
  Count cells;
  Count side;
  Random random;

  Point position(const Corner& corner) const {
    const Count index = (corner[2] * (side + 1) + corner[1]) * (side + 1) + corner[0];
    Point point;
    for (Count k = 0; k < axes; ++k) {
      const double shift = most_shift * random.centered<double>(axes * index + k);
      point[k] = cube_edge * (static_cast<double>(corner[k]) + shift);
    }
    return point;
  }

  /// Across the face that is opposite the path's corner number `face`.
  Neighbour neighbour(Corner cube, Corner path, Count face) const {
    if (face == 0) {
      ++cube[path[0]];
      path = {path[1], path[2], path[0]};
    } else if (face == axes) {
      if (path[2] == 1 && cube[1] == 0) return wall;
      --cube[path[2]];  // from 0, it wraps round to more than the side
      path = {path[2], path[0], path[1]};
    } else {
      std::swap(path[face - 1], path[face]);
    }
    if (cube[0] >= side || cube[1] >= side || cube[2] >= side) return far_field;
    const Count cell = ((cube[2] * side + cube[1]) * side + cube[0]) * paths.size() +
                       (std::ranges::find(paths, path) - paths.begin());
    return cell < cells ? static_cast<Neighbour>(cell) : far_field;
  }

  Cell cell(Count index) const {
    const Corner& path = paths[index % paths.size()];
    const Count number = index / paths.size();
    const Corner cube{number % side, number / side % side, number / side / side};
    std::array<Point, faces> points{position(cube)};
    Corner corner = cube;
    for (Count k = 0; k < axes; ++k) {
      ++corner[path[k]];
      points[k + 1] = position(corner);
    }
    Cell made{};
    for (Count face = 0; face < faces; ++face) {
      // Both cells of a face take its corners in one order, so their normals cancel exactly.
      const Point& first = points[face > 0 ? 0 : 1];
      const Point a = minus(points[face > 1 ? 1 : 2], first);
      const Point b = minus(points[face > 2 ? 2 : 3], first);
      const Point cross{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
                        a[0] * b[1] - a[1] * b[0]};
      const Point out = minus(first, points[face]);
      const double volume = (cross[0] * out[0] + cross[1] * out[1] + cross[2] * out[2]) / 6;
      made.volume = static_cast<float>(std::abs(volume));
      made.neighbours[face] = neighbour(cube, path, face);
      for (Count k = 0; k < axes; ++k) {
        made.normals[face][k] = static_cast<float>(volume > 0 ? cross[k] / 2 : -cross[k] / 2);
      }
    }
    return made;
  }
};

/// The numbers of a file, however they are divided into lines.
class Numbers {
 public:
  explicit Numbers(const std::string& path) : reader_(path) {}

  std::optional<double> next() {
    for (field_ = take_field(rest_); field_.empty(); field_ = take_field(rest_)) {
      if (!next_line()) return std::nullopt;
    }
    const std::optional<double> number = parse_number(field_);
    if (!number || !std::isfinite(*number)) throw error("is not a finite number");
    ++given_;
    return number;
  }

  /// About the last number.
  InputError error(const std::string& cause) const {
    return reader_.error(quote_field(field_) + " " + cause);
  }
  const LineReader& reader() const { return reader_; }

 private:
  bool next_line() {
    constexpr Count most_titles = 16;
    const std::optional<std::string_view> line = reader_.next();
    rest_ = line.value_or("");
    if (!line) return false;
    rest_ = rest_.substr(0, rest_.find('#'));
    std::string_view probe = rest_;
    const std::string_view first = take_field(probe);
    // Titles may come before the count, and headings after it.
    if (given_ < 2 && !first.empty() && !parse_number(first) && titles_++ < most_titles) rest_ = {};
    if (has_decimal_comma(rest_)) {
      throw reader_.error("the numbers have decimal commas; save them with decimal points");
    }
    return true;
  }

  /// A comma between digits, in a line whose numbers something else separates.
  static bool has_decimal_comma(std::string_view line) {
    const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
    const Count comma = line.find(',');
    return comma != std::string_view::npos && comma > 0 && comma + 1 < line.size() &&
           is_digit(line[comma - 1]) && is_digit(line[comma + 1]) &&
           line.find('.') == std::string_view::npos &&
           trim(line).find_first_of(" \t;") != std::string_view::npos;
  }

  LineReader reader_;
  std::string_view rest_;
  std::string_view field_;
  Count given_ = 0;
  Count titles_ = 0;
};

Count read_cell_count(Numbers& numbers) {
  constexpr Count least_cell_bytes = 2 * (1 + faces * (1 + axes));
  const std::optional<double> count = numbers.next();
  if (!count)
    throw numbers.reader().error("there are no numbers; a mesh begins with its cell count");
  if (*count < 1 || *count > most_cells || *count != std::floor(*count)) {
    throw numbers.error(fmt::format("is not a cell count from 1 to {}", most_cells));
  }
  const auto cells = static_cast<Count>(*count);
  if (cells * least_cell_bytes > numbers.reader().most_bytes()) {
    throw numbers.error("is more cells than the file can hold; it may be cut short");
  }
  return cells;
}

Cell read_cell(Numbers& numbers, Count index, Count cells) {
  // Squares and reciprocals of these stay within fp32.
  constexpr double largest = 1e15;
  constexpr double least_volume = 1e-30;
  const auto next = [&] {
    const std::optional<double> number = numbers.next();
    if (!number) {
      throw numbers.reader().error(fmt::format("the file ends in cell {} of {}", index + 1, cells));
    }
    if (std::abs(*number) > largest) throw numbers.error(fmt::format("is beyond {:g}", largest));
    return *number;
  };
  Cell cell{};
  const double volume = next();
  if (volume < least_volume) {
    throw numbers.error(fmt::format("is the volume of cell {}, which must be {} at least",
                                    index + 1, least_volume));
  }
  cell.volume = static_cast<float>(volume);
  for (Count face = 0; face < faces; ++face) {
    const double neighbour = next();
    if (neighbour != std::floor(neighbour) || neighbour > static_cast<double>(cells)) {
      throw numbers.error(
          fmt::format("is a neighbour of cell {}, which must be a cell from 1 to "
                      "{}, 0 for a wall or -1 for the far field",
                      index + 1, cells));
    }
    cell.neighbours[face] = neighbour < 0 ? far_field : static_cast<Neighbour>(neighbour) - 1;
    for (float& component : cell.normals[face]) component = static_cast<float>(next());
  }
  return cell;
}

}  // namespace

Mesh generate_mesh(Count cells, const Random& random) {
  Block block{cells, 1, random};
  while (paths.size() * block.side * block.side * block.side < cells) ++block.side;
  Mesh mesh(cells);
  cpu::parallel_for(cells, [&](cpu::Range range) {
    for (Count i = range.begin; i < range.end; ++i) mesh[i] = block.cell(i);
  });
  return mesh;
}

Mesh read_mesh(const std::string& path) {
  Numbers numbers(path);
  const Count cells = read_cell_count(numbers);
  Mesh mesh;
  for (Count i = 0; i < cells; ++i) mesh.push_back(read_cell(numbers, i, cells));
  if (numbers.next()) throw numbers.error(fmt::format("follows the last of the {} cells", cells));
  return mesh;
}

bool looks_like_mesh(const std::string& path) {
  constexpr Count sampled = 8;
  try {
    Numbers numbers(path);
    const Count cells = read_cell_count(numbers);
    // Rows of whole numbers can pass for cells, but their faces do not close.
    for (Count i = 0; i < std::min(cells, sampled); ++i) {
      const Cell cell = read_cell(numbers, i, cells);
      float gap = 0;
      float size = 0;
      for (Count k = 0; k < axes; ++k) {
        float sum = 0;
        for (const auto& normal : cell.normals) {
          sum += normal[k];
          size += std::abs(normal[k]);
        }
        gap += std::abs(sum);
      }
      if (gap >= size / 10) return false;
    }
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace shakedown::cfd
