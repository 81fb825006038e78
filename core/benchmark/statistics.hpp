#pragma once

#include <span>
#include <vector>

namespace shakedown {

/// All are NaN for no samples.
struct Statistics {
  double median;
  double min;
  double max;
  double stddev;  ///< of the sample, with n - 1; 0 for one value
};

Statistics summarise(std::span<const double> samples);
double median(std::vector<double> samples);

/// Half the width of the median's 95% interval, as a fraction of the median. It comes from the
/// median absolute deviation, so a few interrupted samples do not prolong a case.
double median_uncertainty(std::span<const double> samples);

}  // namespace shakedown
