#include "results/verdict/robust.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

namespace shakedown {
namespace {

constexpr double sigma_per_deviation = 1.4826;  // for normal noise
constexpr double bulk_in_sigmas = 3.5;
/// With fewer values, the spread of one side alone is too often far too small.
constexpr Count enough_for_one_side = 50;

double median_deviation(std::span<const double> sorted, double centre) {
  std::vector<double> deviations(sorted.begin(), sorted.end());
  for (double& deviation : deviations) deviation = std::abs(deviation - centre);
  return better_median(std::move(deviations), Better::higher);
}

Spread mean_and_deviation(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / std::max(count - 1, 1.0))};
}

}  // namespace

double better_median(std::vector<double> values, Better better) {
  const auto middle =
      values.begin() + (std::ssize(values) - (better == Better::higher ? 0 : 1)) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

Spread robust_spread(std::vector<double> values, Better better) {
  std::ranges::sort(values);
  const Count n = values.size();
  const double middle = values[(n - (better == Better::higher ? 0 : 1)) / 2];
  Spread spread{middle};
  double reach = bulk_in_sigmas;
  if (n >= enough_for_one_side) {
    spread.sigma =
        sigma_per_deviation * std::min(middle - values[n / 4], values[n - 1 - n / 4] - middle);
  } else {
    spread.sigma = sigma_per_deviation * median_deviation(values, middle);
    reach = as_student(bulk_in_sigmas, static_cast<double>(n));
  }
  constexpr int most_rounds = 20;
  std::span<const double> bulk;
  for (int round = 0; round < most_rounds; ++round) {
    const std::span<const double> within(
        std::ranges::lower_bound(values, spread.centre - reach * spread.sigma),
        std::ranges::upper_bound(values, spread.centre + reach * spread.sigma));
    if (within.empty() || (within.data() == bulk.data() && within.size() == bulk.size())) break;
    bulk = within;
    spread = mean_and_deviation(bulk);
  }
  return spread;
}

double normal_quantile(double tail) {
  constexpr double precision = 1e-6;
  double low = 0;
  double high = 40;
  while (high - low > precision) {
    const double middle = std::midpoint(low, high);
    (std::erfc(middle / std::numbers::sqrt2) / 2 > tail ? low : high) = middle;
  }
  return low;
}

double as_student(double z, double degrees_of_freedom) {
  const double scaled = z * (8 * degrees_of_freedom + 3) / (8 * degrees_of_freedom + 1);
  return std::sqrt(degrees_of_freedom * std::expm1(scaled * scaled / degrees_of_freedom));
}

}  // namespace shakedown
