#include "results/compare/shifts.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <set>

#include "core/benchmark/statistics.hpp"
#include "results/verdict/robust.hpp"

namespace shakedown {
namespace {

using Values = std::vector<double>;

/// With fewer places, one that has changed passes for the noise of all.
constexpr Count enough_for_a_spread = 6;
/// What other metrics say of the noise counts for so many nights.
constexpr double borrowed_nights = 4;
constexpr double median_over_mean_variance = std::numbers::pi / 2;

double square(double value) { return value * value; }

Values known(Values values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return values;
}

/// Of an even number, the middle value that is nearer to none: a half that moved is not the whole.
double least_median(const Values& values) {
  const double low = better_median(values, Better::lower);
  const double high = better_median(values, Better::higher);
  return std::clamp(0.0, low, high);
}

/// A standard deviation from the first quartile of the distances between values. Unlike one from
/// the median, it stays small when half of them have moved together.
double pairwise_sigma(const Values& values) {
  constexpr double quartile_in_sigmas = 0.4506;
  constexpr Count most_strides = 8;
  const Count n = values.size();
  const Count strides = std::min(n / 2, most_strides);
  Values distances;
  for (Count step = 1; step <= strides; ++step) {
    const Count stride = step * (n / 2) / strides;
    for (Count i = 0; i < n; ++i)
      distances.push_back(std::abs(values[i] - values[(i + stride) % n]));
  }
  const auto quartile = distances.begin() + std::ssize(distances) / 4;
  std::ranges::nth_element(distances, quartile);
  return *quartile / quartile_in_sigmas;
}

double sigma_of(const Values& values) {
  return values.size() < enough_for_a_spread ? summarise(values).stddev : pairwise_sigma(values);
}

/// A history, less the median of its old values.
struct Track {
  Spot at;
  Spot peer;
  double before = 0;
  Values old;
  double change = 0;
  double error = 0;
};

Track track_of(const History& history) {
  Track track{history.at, history.peer, median(known(history.old)), history.old};
  for (double& value : track.old) value -= track.before;
  track.change = history.now - track.before;
  track.error = history.error;
  return track;
}

/// Of the places that are in both the old runs and the new.
std::vector<Track> tracks_of(const std::vector<History>& places) {
  std::vector<Track> tracks;
  for (const History& history : places) {
    if (Track track = track_of(history); !std::isnan(track.change))
      tracks.push_back(std::move(track));
  }
  return tracks;
}

template <typename Item>
Values column(const std::vector<Item>& items, const auto& value_of) {
  Values values;
  values.reserve(items.size());
  for (const Item& item : items) values.push_back(std::invoke(value_of, item));
  return known(std::move(values));
}

/// Several tracks as one.
Track together(const std::vector<const Track*>& members) {
  Track whole{.before = median(column(members, &Track::before))};
  for (Count night = 0; night < members.front()->old.size(); ++night)
    whole.old.push_back(median(column(members, [&](const Track* one) { return one->old[night]; })));
  whole.change = least_median(column(members, &Track::change));
  whole.error = median(column(members, &Track::error)) / std::sqrt(members.size());
  return whole;
}

std::vector<const Track*> pointers_to(const std::vector<Track>& tracks) {
  std::vector<const Track*> all;
  all.reserve(tracks.size());
  for (const Track& track : tracks) all.push_back(&track);
  return all;
}

/// The devices of one node move together, so it is the nodes that average out.
template <typename Item>
double error_of_median(const Values& values, const std::vector<Item>& places) {
  std::set<int> hosts;
  for (const Item& place : places) hosts.insert(place.at.host);
  if (values.size() < enough_for_a_spread) return 0;
  return pairwise_sigma(values) *
         std::sqrt(median_over_mean_variance / static_cast<double>(hosts.size()));
}

Track fleet_track(const std::vector<History>& places, const std::vector<Track>& tracks) {
  const Values now = column(places, &History::now);
  if (2 * tracks.size() >= now.size()) {
    Track whole = together(pointers_to(tracks));
    const double by_fleet = error_of_median(column(tracks, &Track::change), tracks);
    whole.error = std::max(whole.error, by_fleet / std::numbers::sqrt2);
    return whole;
  }
  // Other nodes ran this time, so the fleets can only be compared as wholes.
  History whole{.now = median(now)};
  for (Count night = 0; night < places.front().old.size(); ++night)
    whole.old.push_back(median(column(places, [&](const History& one) { return one.old[night]; })));
  std::vector<History> present;
  std::ranges::copy_if(places, std::back_inserter(present),
                       [](const History& one) { return !std::isnan(one.now); });
  whole.error = std::max(error_of_median(now, present),
                         median(column(present, &History::error)) / std::sqrt(now.size()));
  return track_of(whole);
}

/// One bad night among the old ones must not hide another.
Values usual_nights(const Values& old, double least_effect) {
  constexpr Count enough_to_drop_one = 4;
  constexpr double far_in_deviations = 10;
  Values nights = known(old);
  if (nights.size() < enough_to_drop_one) return nights;
  const double centre = median(nights);
  const double deviation =
      median(column(nights, [&](double value) { return std::abs(value - centre); }));
  const double far = std::max(2 * least_effect, far_in_deviations * deviation);
  std::erase_if(nights, [&](double value) { return std::abs(value - centre) > far; });
  return nights;
}

/// Of a new value less the median of so many old ones, over that of one value.
double variance_factor(Count nights) {
  return 1 + (nights > 2 ? median_over_mean_variance : 1) / static_cast<double>(nights);
}

double fleet_noise(const Track& fleet, const Sensitivity& sensitivity) {
  const Values nights = usual_nights(fleet.old, sensitivity.least_effect);
  const double factor = variance_factor(nights.size());
  const double by_error = sensitivity.fleet_z * fleet.error * std::sqrt(factor);
  if (nights.size() < 2) return by_error;
  const auto freedom = static_cast<double>(nights.size() - 1);
  const double own = square(summarise(nights).stddev);
  const double shared =
      (freedom * own + borrowed_nights * sensitivity.usual_variance) / (freedom + borrowed_nights);
  return std::max(by_error, as_student(sensitivity.fleet_z, freedom + borrowed_nights) *
                                std::sqrt(std::max(own, shared) * factor));
}

/// How far like places stray from the fleet by chance.
class PlaceNoise {
 public:
  PlaceNoise(const std::vector<Track>& tracks, const Track& fleet, const Sensitivity& sensitivity)
      : fleet_(fleet), sensitivity_(sensitivity) {
    double freedom = 0;
    double squares = 0;
    for (Count night = 1; night < fleet.old.size(); ++night) {
      const Values steps =
          column(tracks, [&](const Track& one) { return one.old[night] - one.old[night - 1]; });
      if (steps.size() < 2) continue;
      freedom += static_cast<double>(steps.size() - 1);
      squares += static_cast<double>(steps.size() - 1) * square(sigma_of(steps)) / 2;
    }
    if (freedom > 0) night_variance_ = squares / freedom;
    if (tracks.size() >= enough_for_a_spread) {
      change_variance_ = square(pairwise_sigma(column(tracks, &Track::change)));
      freedom += static_cast<double>(tracks.size() - 1);
    }
    is_known_ = freedom > 0;
    student_ = as_student(sensitivity.place_z, freedom + borrowed_nights);
  }

  bool is_known() const { return is_known_; }

  double of(const Track& track) const {
    constexpr double restless = 9;  // times the usual variance
    Values nights = track.old;
    for (Count night = 0; night < nights.size(); ++night) nights[night] -= fleet_.old[night];
    nights = usual_nights(nights, sensitivity_.least_effect);
    const double factor = variance_factor(std::max<Count>(nights.size(), 1));
    const double own = nights.size() > 2 ? square(summarise(nights).stddev) : 0;
    const double by_night = own > restless * night_variance_ ? own : night_variance_;
    return std::max(student_ * std::sqrt(std::max(by_night * factor, change_variance_)),
                    sensitivity_.place_z * track.error * std::sqrt(factor));
  }

 private:
  const Track& fleet_;
  const Sensitivity& sensitivity_;
  double night_variance_ = 0;
  double change_variance_ = 0;
  double student_ = 0;
  bool is_known_ = false;
};

class ShiftFinder {
 public:
  ShiftFinder(const std::vector<History>& places, const Sensitivity& sensitivity)
      : sensitivity_(sensitivity),
        tracks_(tracks_of(places)),
        fleet_(fleet_track(places, tracks_)),
        place_noise_(tracks_, fleet_, sensitivity),
        is_told_(tracks_.size()) {}

  std::vector<Shift> find() {
    find_in_fleet();
    if (tracks_.empty()) return shifts_;
    const bool are_links = tracks_.front().peer.host >= 0;
    find_in_groups([](const Track& one) { return Spot{one.at.host}; });
    if (are_links) {
      find_in_groups([](const Track& one) { return Spot{one.peer.host}; });
      find_in_groups([](const Track& one) { return one.at; });
      find_in_groups([](const Track& one) { return one.peer; });
    }
    for (Count i = 0; i < tracks_.size(); ++i) {
      const Track& track = tracks_[i];
      if (is_told_[i] || !is_large(track.change)) continue;
      const double noise = or_fixed_cut(place_noise_.of(track), place_noise_.is_known());
      if (stands_out(track, noise)) add(track, noise);
    }
    return shifts_;
  }

 private:
  bool is_large(double change) const {
    constexpr double rounding = 1e-9;
    return std::abs(std::expm1(change)) >= sensitivity_.least_effect - rounding;
  }

  /// Where nothing tells the noise, twice the least effect stands for it.
  double or_fixed_cut(double noise, bool is_known) const {
    return is_known || noise > 0 ? noise : std::log1p(2 * sensitivity_.least_effect);
  }

  bool stands_out(const Track& track, double noise) const {
    const double apart = track.change - fleet_.change;
    return is_large(track.change) && apart * track.change > 0 && std::abs(apart) > noise &&
           is_large(has_fleet_moved_ ? apart : 2 * apart);
  }

  void add(const Track& track, double noise) {
    shifts_.push_back({track.at, track.peer, track.before, track.change, noise});
  }

  void find_in_fleet() {
    const bool is_known = known(fleet_.old).size() > 1 || place_noise_.is_known();
    const double noise = or_fixed_cut(fleet_noise(fleet_, sensitivity_), is_known);
    has_fleet_moved_ = is_large(fleet_.change) && std::abs(fleet_.change) > noise;
    if (has_fleet_moved_) add(fleet_, noise);
  }

  /// A group has changed if most of it has.
  void find_in_groups(Spot (*group_of)(const Track&)) {
    std::map<Spot, std::vector<const Track*>> members;
    for (const Track& track : tracks_) members[group_of(track)].push_back(&track);
    std::erase_if(members, [](const auto& group) { return group.second.size() < 2; });
    std::vector<Track> groups;
    for (const auto& [at, all] : members) groups.emplace_back(together(all)).at = at;
    const PlaceNoise group_noise(groups, fleet_, sensitivity_);
    for (const Track& group : groups) {
      if (!is_large(group.change)) continue;
      const std::vector<const Track*>& all = members[group.at];
      const double noise =
          groups.size() >= enough_for_a_spread
              ? group_noise.of(group)
              : or_fixed_cut(std::max(group_noise.of(group), place_noise_.of(group)),
                             place_noise_.is_known());
      if (stands_out(group, noise)) tell_of_group(group, all, noise);
    }
  }

  void tell_of_group(const Track& group, const std::vector<const Track*>& members, double noise) {
    const double apart = group.change - fleet_.change;
    const auto has_followed = [&](const Track* one) {
      return (one->change - fleet_.change) / apart > 0.5;
    };
    const auto is_news = [&](const Track* one) { return !is_told_[one - tracks_.data()]; };
    if (4 * std::ranges::count_if(members, has_followed) < 3 * std::ssize(members) ||
        2 * std::ranges::count_if(members, is_news) <= std::ssize(members)) {
      return;
    }
    for (const Track* one : members) {
      const double beyond = one->change - group.change;
      const bool goes_further =
          beyond * apart > 0 && is_large(beyond) && std::abs(beyond) > place_noise_.of(*one);
      if (!goes_further) is_told_[one - tracks_.data()] = true;
    }
    // The links into a node and those out of it are one story.
    const bool is_new = std::ranges::none_of(shifts_, [&](const Shift& told) {
      return told.at == group.at && told.change * group.change > 0;
    });
    if (is_new) add(group, noise);
  }

  const Sensitivity& sensitivity_;
  std::vector<Track> tracks_;
  Track fleet_;
  PlaceNoise place_noise_;
  std::vector<bool> is_told_;  // for each track: as part of a group
  bool has_fleet_moved_ = false;
  std::vector<Shift> shifts_;
};

}  // namespace

double night_variance(const std::vector<History>& places, double least_effect) {
  if (places.front().old.size() < 2) return no_value;
  const Values nights = usual_nights(fleet_track(places, tracks_of(places)).old, least_effect);
  return nights.size() < 2 ? no_value : square(summarise(nights).stddev);
}

std::vector<Shift> shifts_of(const std::vector<History>& places, const Sensitivity& sensitivity) {
  return ShiftFinder(places, sensitivity).find();
}

}  // namespace shakedown
