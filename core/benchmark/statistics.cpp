#include "core/benchmark/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shakedown {

double median(std::vector<double> samples) {
  if (samples.empty()) return std::nan("");
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  if (samples.size() % 2 == 1) return *middle;
  return std::midpoint(*std::max_element(samples.begin(), middle), *middle);
}

Statistics summarise(std::span<const double> samples) {
  if (samples.empty()) return {std::nan(""), std::nan(""), std::nan(""), std::nan("")};
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  const auto [min, max] = std::ranges::minmax(samples);
  return {median({samples.begin(), samples.end()}), min, max,
          std::sqrt(squares / std::max(count - 1, 1.0))};
}

double median_uncertainty(std::span<const double> samples) {
  constexpr double sigma_per_deviation = 1.4826;  // for normal noise
  constexpr double median_over_mean_error = 1.2533;
  constexpr double z_95 = 1.96;
  std::vector<double> deviations(samples.begin(), samples.end());
  const double centre = median(deviations);
  for (double& deviation : deviations) deviation = std::abs(deviation - centre);
  const double sigma = sigma_per_deviation * median(deviations);
  if (sigma == 0) return 0;
  return z_95 * median_over_mean_error * sigma / std::sqrt(samples.size()) / std::abs(centre);
}

}  // namespace shakedown
