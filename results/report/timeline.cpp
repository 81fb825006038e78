#include "results/report/timeline.hpp"

#include <algorithm>
#include <cmath>

namespace shakedown::report {

void Timeline::add(const Trace& trace, double shift) {
  constexpr double longest = 1e9;  // seconds; a time beyond it is damage
  constexpr double instant = 1e-4;
  const auto is_sound = [&](Count i) {
    const double time = trace.times[i] + shift;
    return time >= 0 && time < longest && std::isfinite(trace.values[i]);
  };
  const Count points = std::min(trace.times.size(), trace.values.size());
  for (Count i = 0; i < points; ++i) {
    if (!is_sound(i)) continue;
    const bool goes_on = i + 1 < points && is_sound(i + 1) && trace.times[i + 1] > trace.times[i];
    const double from = trace.times[i] + shift;
    add_stretch(from, goes_on ? trace.times[i + 1] + shift : from + instant, trace.values[i],
                trace.values[goes_on ? i + 1 : i]);
  }
}

void Timeline::add_stretch(double from, double to, double first, double last) {
  while (to >= width_ * most_bins) widen_to(2 * width_);
  const auto last_bin = static_cast<Count>(to / width_);
  if (bins_.size() <= last_bin) bins_.resize(last_bin + 1);
  for (auto bin = static_cast<Count>(from / width_); bin <= last_bin; ++bin) {
    const double start = std::max(from, static_cast<double>(bin) * width_);
    const double end = std::min(to, static_cast<double>(bin + 1) * width_);
    if (end <= start) continue;
    const double middle = first + (last - first) * ((start + end) / 2 - from) / (to - from);
    bins_[bin].sum += static_cast<float>(middle * (end - start));
    bins_[bin].seconds += static_cast<float>(end - start);
  }
}

void Timeline::widen_to(double width) {
  while (width_ < width) {
    for (Count bin = 0; 2 * bin < bins_.size(); ++bin) {
      const Bin first = bins_[2 * bin];
      const Bin second = 2 * bin + 1 < bins_.size() ? bins_[2 * bin + 1] : Bin();
      bins_[bin] = {first.sum + second.sum, first.seconds + second.seconds};
    }
    bins_.resize(ceil_div(bins_.size(), 2));
    width_ *= 2;
  }
}

double Timeline::mean(Count bin) const {
  return bin < bins_.size() && bins_[bin].seconds > 0 ? bins_[bin].sum / bins_[bin].seconds
                                                      : std::nan("");
}

}  // namespace shakedown::report
