#pragma once

#include <string>
#include <vector>

#include "core/benchmark/case.hpp"
#include "core/io/number_table.hpp"

// The input of the clustering applications.
namespace shakedown::points {

inline constexpr Count most_points = Count{1} << 30U;
inline constexpr Count most_dimensions = 4096;
/// The largest value keeps a sum of squared distances over all the points within fp32.
inline constexpr TableLimits file_limits{
    .rows = most_points, .columns = most_dimensions, .numbers = Count{1} << 28U, .magnitude = 1e12};

struct Points {
  Count n = 0;
  Count dimensions = 0;
  HostVector<float> values;  ///< row-major
  std::string caveat;        ///< what was assumed of a file

  const float* row(Count point) const { return values.data() + point * dimensions; }
};

/// These, followed by `label_column` and `columns`, which say how to read a file.
std::vector<Parameter> with_file_parameters(std::vector<Parameter> parameters);

/// Refuses those two where there is no file.
void check_file_parameters(const Params& params, const std::vector<std::string>& files);

/// How a file is read depends on the parameters, so Benchmark::check must read it.
Input points_input(std::string help, std::vector<std::string> replaces);

/// Whether the file is raw numbers rather than text.
bool is_binary(const std::string& path);

/// Without its ids and labels. Throws InputError.
Points points_of(NumberTable table, const Params& params);

/// A table, or float32 numbers as Rodinia saves them. Throws InputError.
Points read_points(const std::string& path, const Params& params,
                   const TableLimits& limits = file_limits);

/// The case's file, or else `n` points with `dimensions` coordinates, in blobs of unequal size.
Points points_for(Case& test);

/// As the input "points".
DeviceSpan<const float> place(Case& test, const Points& points);

/// Sums are taken in fixed point, so that their order does not matter. This is the power of two
/// that brings a sum of `terms` numbers, none above `largest`, close to 2^61.
float fixed_point_scale(double largest, Count terms);

/// That scale for each coordinate.
std::vector<float> coordinate_scales(const Points& points);

/// The square of the diagonal of the box that holds the points.
double squared_extent(const Points& points);

}  // namespace shakedown::points
