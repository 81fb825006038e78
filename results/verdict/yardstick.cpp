#include "results/verdict/yardstick.hpp"

#include <algorithm>
#include <cmath>

#include "results/verdict/robust.hpp"

namespace shakedown {

Yardstick::Yardstick(const std::vector<Figure>& peers, Count independent, Better better,
                     const Rigour& rigour)
    : better_(better), rigour_(rigour), is_fixed_(independent < least_for_statistics) {
  std::vector<double> numbers(peers.size());
  std::ranges::transform(peers, numbers.begin(), &Figure::error);
  usual_error_ = better_median(numbers, Better::lower);
  std::ranges::transform(peers, numbers.begin(), &Figure::value);
  if (is_fixed_) {
    centre_ = better_median(std::move(numbers), better);
    margin_ = fixed_cut * std::abs(centre_);
    is_a_pair_ = peers.size() == 2;
  } else {
    const Spread spread = robust_spread(std::move(numbers), better);
    centre_ = spread.centre;
    sigma_ = spread.sigma;
    margin_ = sigma_ * as_student(rigour.z, static_cast<double>(independent - 1));
    // What a smaller fleet would fail must not pass for want of degrees of freedom.
    margin_ = std::min(margin_, std::max(fixed_cut * std::abs(centre_), rigour.z * sigma_));
    // However wide the fleet, half its speed is not chance.
    constexpr double least_sigmas = 3;
    const double half_speed = std::abs(centre_) * (better == Better::higher ? 0.5 : 1);
    if (half_speed > sigma_)
      margin_ = std::min(margin_, std::max(half_speed, least_sigmas * sigma_));
  }
  for_size(centre_);
}

Yardstick& Yardstick::for_size(double size) {
  size_ = size;
  return *this;
}

Grade Yardstick::grade(const Figure& figure) const {
  const double behind = shortfall(figure.value);
  if (!(behind > bar())) return Grade::fine;
  const double strictness =
      rigour_.strictness.at(std::min<Count>(figure.retests, rigour_.strictness.size() - 1));
  if (behind <= strictness * margin_ || behind - figure.drift <= bar()) return Grade::doubtful;

  if (is_a_pair_ && figure.retests == 0 && behind <= cut_of_a_pair * std::abs(centre_))
    return Grade::doubtful;

  // Noise is weighed in logarithms, where a rate can fall by more than all of itself.
  const double value = size_ + figure.value - centre_;
  if (!(size_ > 0 && value > 0))
    return behind > rigour_.z * figure.error ? Grade::slow : Grade::doubtful;
  const double distance = std::abs(std::log(value / size_));
  constexpr double repeats_reach = 3;
  if (distance < repeats_reach * rigour_.repeat_noise) return Grade::doubtful;
  const double usual = rigour_.z * usual_error_ / size_;
  const double own = figure.error > 0 ? rigour_.z * figure.error / value : usual;
  // A fault often makes a device erratic too, which must not excuse it.
  const bool never_caught_up = shortfall(figure.best_sample) > bar() && distance > usual;
  // The peers' spread holds the usual noise already; a fixed cut holds none.
  const double spread = std::log1p(margin_ / size_);
  const double reach = is_fixed_
                           ? std::hypot(own, usual / 2)
                           : std::sqrt(spread * spread + std::max(0.0, own * own - usual * usual));
  return distance > reach || never_caught_up ? Grade::slow : Grade::doubtful;
}

}  // namespace shakedown
