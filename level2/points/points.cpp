#include "level2/points/points.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <fstream>
#include <mutex>

#include "core/io/graph_file.hpp"
#include "core/io/line_reader.hpp"

namespace shakedown::points {
namespace {

/// The two counts that open a binary file of Rodinia's kmeans.
using Header = std::array<std::uint32_t, 2>;

/// Nothing, unless the counts account for the size of the file.
std::optional<Header> header_of(const std::string& path) {
  const Count bytes = check_readable(path);
  Header header{};
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(header.data()), sizeof header);
  const Count numbers = Count{header[0]} * header[1];
  if (numbers > 0 && numbers < bytes && sizeof header + numbers * sizeof(float) == bytes) {
    return header;
  }
  return std::nullopt;
}

Points read_binary(const std::string& path, const Params& params, const TableLimits& limits) {
  const Count bytes = check_readable(path);
  std::ifstream file(path, std::ios::binary);
  Points points;
  if (const auto header = header_of(path)) {
    points = {header->front(), header->back()};
    file.seekg(sizeof(Header));
  } else {
    if (!params.has("columns")) {
      throw InputError(path,
                       "this is binary, and does not begin with its numbers of points and "
                       "coordinates; if it is bare float32 numbers, set columns");
    }
    points.dimensions = params.count("columns");
    points.n = bytes / (points.dimensions * sizeof(float));
    if (points.n * points.dimensions * sizeof(float) != bytes) {
      throw InputError(path, fmt::format("{} bytes are not whole points of {} float32 numbers",
                                         bytes, points.dimensions));
    }
  }
  if (points.n > limits.rows || points.dimensions > limits.columns ||
      points.n * points.dimensions > limits.numbers) {
    throw InputError(
        path,
        fmt::format("{} x {} numbers pass the limit of {} rows, {} columns or {} numbers", points.n,
                    points.dimensions, limits.rows, limits.columns, limits.numbers));
  }
  if (params.has("label_column") && params.count("label_column") > 0) {
    throw InputError(path, "this is binary, and label_column is for text");
  }
  points.values.resize(points.n * points.dimensions);
  if (!file.read(reinterpret_cast<char*>(points.values.data()),
                 std::ssize(points.values) * std::streamsize{sizeof(float)})) {
    throw InputError(path, "cannot be read: " + system_message());
  }
  for (Count i = 0; i < points.values.size(); ++i) {
    if (std::abs(points.values[i]) <= limits.magnitude) continue;
    throw InputError(path, fmt::format("point {0} holds {1}, which is not between -{2:g} and {2:g}",
                                       i / points.dimensions, points.values[i], limits.magnitude));
  }
  return points;
}

void check_columns(const std::string& path, const Points& points, const Params& params) {
  if (!params.has("columns") || params.count("columns") == points.dimensions) return;
  throw InputError(path, fmt::format("its points have {} coordinates, but columns is {}{}",
                                     points.dimensions, params.count("columns"),
                                     points.caveat.empty() ? "" : "; " + points.caveat));
}

Points generate_blobs(const Case& test) {
  constexpr double blobs = 32;
  constexpr float spread = 0.75F;  // of a coordinate, about a centre in the unit cube
  Points points{test.count("n"), test.count("dimensions")};
  points.values.resize(checked_product({points.n, points.dimensions}));
  const Random membership = test.random("blob");
  const Random centers = test.random("blob_centers");
  const Random offsets = test.random("points");
  cpu::parallel_for(points.n, [&](cpu::Range range) {
    for (Count point = range.begin; point < range.end; ++point) {
      const auto draw = membership.unit<double>(point);
      const auto blob = static_cast<Count>(blobs * draw * draw);
      for (Count f = 0, i = point * points.dimensions; f < points.dimensions; ++f, ++i) {
        points.values[i] =
            centers.unit<float>(blob * points.dimensions + f) + spread * offsets.centered<float>(i);
      }
    }
  });
  return points;
}

struct Interval {
  float low;
  float high;

  void include(Interval other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
};

std::vector<Interval> bounds_of(const Points& points) {
  const std::vector<Interval> empty(points.dimensions, {HUGE_VALF, -HUGE_VALF});
  std::vector<Interval> bounds = empty;
  std::mutex mutex;
  cpu::parallel_for(points.n, [&](cpu::Range range) {
    std::vector<Interval> mine = empty;
    for (Count point = range.begin; point < range.end; ++point) {
      const float* const row = points.row(point);
      for (Count f = 0; f < mine.size(); ++f) mine[f].include({row[f], row[f]});
    }
    const std::lock_guard lock(mutex);
    for (Count f = 0; f < mine.size(); ++f) bounds[f].include(mine[f]);
  });
  return bounds;
}

}  // namespace

std::vector<Parameter> with_file_parameters(std::vector<Parameter> parameters) {
  parameters.push_back(count("label_column",
                             "Which of a table's columns of numbers is no coordinate, from 1, or 0 "
                             "for none; else those that look like ids or labels",
                             {.least = 0, .most = most_dimensions}));
  parameters.back().defaults = {};
  parameters.push_back(count("columns", "Coordinates of a point in the file, where it does not say",
                             {.most = most_dimensions}));
  parameters.back().defaults = {};
  return parameters;
}

void check_file_parameters(const Params& params, const std::vector<std::string>& files) {
  for (const std::string key : {"label_column", "columns"}) {
    if (files.empty() && params.has(key)) throw UsageError(key + " needs a file from --input");
  }
}

Input points_input(std::string help, std::vector<std::string> replaces) {
  const auto recognises = [](const std::string& path) {
    if (looks_like_graph(path)) return false;
    if (const auto sample = sample_number_table(path, file_limits)) return sample->columns > 1;
    return header_of(path).has_value();
  };
  return {.help = std::move(help),
          .replaces = std::move(replaces),
          .recognises = recognises,
          .check = [](const std::vector<std::string>& paths) { check_readable(paths.front()); }};
}

bool is_binary(const std::string& path) {
  if (header_of(path)) return true;  // a count may begin as a byte-order mark does
  std::array<char, 4 * kibibyte> bytes{};
  std::ifstream file(path, std::ios::binary);
  const std::string_view start(bytes.data(), file.read(bytes.data(), bytes.size()).gcount());
  // The reader of text unpacks gzip, and explains UTF-16.
  for (const char* const magic : {"\x1F\x8B\x08", "\xFF\xFE", "\xFE\xFF"}) {
    if (start.starts_with(magic)) return false;
  }
  return std::ranges::any_of(
      start, [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < ' '); });
}

Points points_of(NumberTable table, const Params& params) {
  Points points;
  std::vector<Count> unwanted;
  if (!params.has("label_column")) {
    unwanted = table.label_columns;
    for (const Count column : unwanted) {
      points.caveat += fmt::format("column {} was taken for ids or labels; ", column + 1);
    }
    if (!unwanted.empty()) points.caveat += "set label_column=0 to keep all the numbers";
  } else if (const Count column = params.count("label_column"); column > 0) {
    if (column > table.columns || table.columns == 1) {
      throw InputError(table.path,
                       fmt::format("label_column is {}, but the columns of numbers end at {}",
                                   column, table.columns));
    }
    unwanted = {column - 1};
  }
  table.remove_columns(unwanted);
  points.n = table.rows;
  points.dimensions = table.columns;
  points.values.assign(table.values.begin(), table.values.end());
  check_columns(table.path, points, params);
  return points;
}

Points read_points(const std::string& path, const Params& params, const TableLimits& limits) {
  if (!is_binary(path)) return points_of(read_number_table(path, limits), params);
  Points points = read_binary(path, params, limits);
  check_columns(path, points, params);
  return points;
}

Points points_for(Case& test) {
  if (test.files().empty()) return generate_blobs(test);
  return read_points(test.files().front(), test.params());
}

DeviceSpan<const float> place(Case& test, const Points& points) {
  if (!points.caveat.empty()) test.add_caveat(points.caveat);
  return test.input<float>("points", {points.n, points.dimensions},
                           [&](Count i) { return points.values[i]; });
}

float fixed_point_scale(double largest, Count terms) {
  constexpr int sum_bits = 61;
  constexpr int largest_exponent = 126;
  int exponent = 0;
  std::frexp(largest, &exponent);
  const auto term_bits = static_cast<int>(std::bit_width(terms));
  return std::ldexp(1.0F, std::min(sum_bits - term_bits - exponent, largest_exponent));
}

std::vector<float> coordinate_scales(const Points& points) {
  const std::vector<Interval> bounds = bounds_of(points);
  std::vector<float> scales(bounds.size());
  for (Count f = 0; f < bounds.size(); ++f) {
    scales[f] = fixed_point_scale(std::max(-bounds[f].low, bounds[f].high), points.n);
  }
  return scales;
}

double squared_extent(const Points& points) {
  double sum = 0;
  for (const auto [low, high] : bounds_of(points)) sum += std::pow(double{high} - low, 2);
  return sum;
}

}  // namespace shakedown::points
