#pragma once

#include <vector>

#include "core/benchmark/benchmark.hpp"

// Statistics that bad hardware does not pull along.
namespace shakedown {

/// Of an even number of values, the better of the middle two. There must be one.
double better_median(std::vector<double> values, Better better);

struct Spread {
  double centre = 0;
  double sigma = 0;
};

/// The mean and standard deviation of the values that belong to the bulk, which must be over half.
Spread robust_spread(std::vector<double> values, Better better);

/// What a normal variable exceeds with this probability, which is under a half.
double normal_quantile(double tail);
/// The value of Student's t that is as rare as the normal value `z`. Wallace's approximation.
double as_student(double z, double degrees_of_freedom);

}  // namespace shakedown
