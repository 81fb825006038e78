#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "level2/s3d/mechanism.hpp"

namespace shakedown::s3d {

/// Turns a mechanism into the kernels' tables, and keeps them on the device.
template <typename T>
class DeviceMechanism {
 public:
  DeviceMechanism(const Mechanism& mechanism, Stream& stream)
      : shares_of_species_(mechanism.species.size()) {
    // Neighbouring threads of a GPU have neighbouring reactions, which should be alike.
    for (const Form form : {Form::chebyshev, Form::plog, Form::activated, Form::falloff,
                            Form::three_body, Form::elementary}) {
      for (const Reaction& reaction : mechanism.reactions) {
        if (reaction.form == form) add_reaction(reaction);
      }
    }
    for (const Species& species : mechanism.species) add_species(species);
    tables_ = {upload(species_, stream),         upload(reactions_, stream),
               upload(terms_, stream),           upload(shares_, stream),
               upload(falloffs_, stream),        upload(levels_, stream),
               upload(level_rates_, stream),     upload(fits_, stream),
               upload(fit_coefficients_, stream)};
  }

  const Tables<T>& tables() const { return tables_; }

 private:
  static constexpr double log2e = std::numbers::log2e;

  template <typename Entry>
  DeviceSpan<const Entry> upload(const std::vector<Entry>& entries, Stream& stream) {
    if (entries.empty()) return {};
    const Count bytes = entries.size() * sizeof(Entry);
    void* const data =
        memory_.emplace_back(allocate_bytes(stream.device(), Memory::device, bytes)).get();
    stream.copy_bytes(data, entries.data(), bytes);
    stream.wait();
    return {static_cast<const Entry*>(data), entries.size()};
  }

  /// What `table` has gained since it had `begin` entries.
  static Slice since(Count begin, const auto& table) {
    return {static_cast<Index>(begin), static_cast<Index>(table.size())};
  }

  static Rate<T> rate_of(const Arrhenius& rate) {
    if (rate.factor == 0) return {};
    return {T(std::log2(std::abs(rate.factor))), T(rate.power), T(-log2e * rate.activation),
            T(rate.factor > 0 ? 1 : -1)};
  }

  static Gibbs<T> gibbs_of(const NasaPolynomial& a) {
    const double constant = log2e * (a[0] - a[6]) - std::log2(atmosphere / gas_constant);
    return {
        {T(constant), T(1 - a[0]), T(log2e * a[5]), 1},
        {T(-log2e * a[1] / 2), T(-log2e * a[2] / 6), T(-log2e * a[3] / 12), T(-log2e * a[4] / 20)}};
  }

  void add_species(const Species& species) {
    // Rounded down, it divides the temperatures that T can hold just as it did.
    auto middle = static_cast<T>(species.middle_temperature);
    if (middle > species.middle_temperature) middle = std::nextafter(middle, T{0});
    const std::vector<Share<T>>& own = shares_of_species_[species_.size()];
    shares_.insert(shares_.end(), own.begin(), own.end());
    species_.push_back({gibbs_of(species.low), gibbs_of(species.high), middle,
                        since(shares_.size() - own.size(), shares_)});
  }

  void add_reaction(const Reaction& reaction) {
    ReactionEntry<T> entry{.forward = rate_of(reaction.rate)};
    if (reaction.has_third_body() && !add_colliders(reaction, entry)) return;
    if (reaction.has_two_limits()) add_falloff(reaction, entry);
    if (reaction.form == Form::plog) add_levels(reaction.levels, entry);
    if (reaction.form == Form::chebyshev) add_fit(reaction.fit, entry);
    const bool by_equilibrium = reaction.is_reversible && !reaction.reverse_rate;
    if (by_equilibrium) entry.reverse = entry.forward;
    if (reaction.reverse_rate) entry.reverse = rate_of(*reaction.reverse_rate);

    for (const Participant& one : reaction.participants) {
      const auto net = static_cast<T>(one.product - one.reactant);
      terms_.push_back({T(one.forward_order), T(one.reverse_order), by_equilibrium ? net : 0,
                        static_cast<Index>(one.species)});
      if (net != 0) {
        shares_of_species_[one.species].push_back({net, static_cast<Index>(reactions_.size())});
      }
    }
    entry.terms = since(terms_.size() - reaction.participants.size(), terms_);
    reactions_.push_back(entry);
  }

  /// False if nothing collides. Where most species have an efficiency of their own, they are all
  /// summed, as taking them from the total could cancel it.
  bool add_colliders(const Reaction& reaction, ReactionEntry<T>& entry) {
    const Count begin = shares_.size();
    const auto add = [&](Count species, double weight) {
      if (weight != 0) shares_.push_back({T(weight), static_cast<Index>(species)});
    };
    if (2 * reaction.efficiencies.size() > shares_of_species_.size()) {
      std::vector<double> all(shares_of_species_.size(), reaction.default_efficiency);
      for (const Efficiency& one : reaction.efficiencies) all[one.species] = one.value;
      for (Count species = 0; species < all.size(); ++species) add(species, all[species]);
    } else {
      entry.default_efficiency = T(reaction.default_efficiency);
      for (const Efficiency& one : reaction.efficiencies) {
        add(one.species, one.value - reaction.default_efficiency);
      }
    }
    entry.factor = Factor::third_body;
    entry.colliders = since(begin, shares_);
    return entry.default_efficiency != 0 || shares_.size() > begin;
  }

  void add_falloff(const Reaction& reaction, ReactionEntry<T>& entry) {
    using Shape = typename Falloff<T>::Shape;
    using CentreTerm = typename Falloff<T>::CentreTerm;
    const Arrhenius& high = reaction.rate;
    const Arrhenius& low = reaction.low_pressure_rate;
    if (high.factor == 0 || low.factor == 0) {
      entry = {};
      return;
    }
    Falloff<T> falloff{
        .ratio = {T(std::log2(std::abs(low.factor)) - std::log2(std::abs(high.factor))),
                  T(low.power - high.power), T(-log2e * (low.activation - high.activation)), 1},
        .shape = Shape::lindemann,
        .is_activated = reaction.form == Form::activated};
    // Mechanisms turn a term off with temperatures such as 1e-100 and 1e100.
    const auto bounded = [](double x) { return T(std::clamp(-log2e * x, -1e30, 1e30)); };
    const auto falling = [&](double weight, double kelvins) {
      return kelvins == 0 ? CentreTerm{} : CentreTerm{T(weight), bounded(1 / kelvins), 0};
    };
    const auto& [a, b, c, d, e] = reaction.blend;
    if (reaction.blending == Blending::troe) {
      falloff.shape = Shape::troe;
      falloff.centre[0] = falling(1 - a, b);
      falloff.centre[1] = falling(a, c);
      if (d != 0) falloff.centre[2] = {1, 0, bounded(d)};
    } else if (reaction.blending == Blending::sri) {
      falloff.shape = Shape::sri;
      falloff.centre[0] = {T(a), 0, bounded(b)};
      falloff.centre[1] = falling(1, c);
      entry.forward = rate_of({high.factor * d, high.power + e, high.activation});
    }
    falloffs_.push_back(falloff);
    entry.factor = Factor::falloff;
    entry.details = since(falloffs_.size() - 1, falloffs_);
  }

  void add_levels(const std::vector<PressureLevel>& levels, ReactionEntry<T>& entry) {
    for (Count i = 0; i < levels.size(); ++i) {
      const auto slope_to = [&](Count other) {
        return other < levels.size() ? T(1 / std::log2(levels[i].pressure / levels[other].pressure))
                                     : 0;
      };
      const Count begin = level_rates_.size();
      for (const Arrhenius& rate : levels[i].rates) level_rates_.push_back(rate_of(rate));
      levels_.push_back({T(std::log2(levels[i].pressure)), slope_to(i - 1), slope_to(i + 1),
                         since(begin, level_rates_)});
    }
    entry = {.forward = {.sign = 1},
             .factor = Factor::levels,
             .details = since(levels_.size() - levels.size(), levels_)};
  }

  void add_fit(const ChebyshevFit& fit, ReactionEntry<T>& entry) {
    const Count begin = fit_coefficients_.size();
    for (const double one : fit.coefficients) fit_coefficients_.push_back(T(one * std::log2(10.0)));
    const double cold = 1 / fit.temperatures[0];
    const double hot = 1 / fit.temperatures[1];
    const double thin = std::log2(fit.pressures[0]);
    const double dense = std::log2(fit.pressures[1]);
    fits_.push_back({T(2 / (hot - cold)), T((cold + hot) / (cold - hot)), T(2 / (dense - thin)),
                     T((thin + dense) / (thin - dense)), static_cast<Index>(fit.columns),
                     since(begin, fit_coefficients_)});
    entry = {.forward = {.sign = 1},
             .factor = Factor::chebyshev,
             .details = since(fits_.size() - 1, fits_)};
  }

  std::vector<std::vector<Share<T>>> shares_of_species_;
  std::vector<SpeciesEntry<T>> species_;
  std::vector<ReactionEntry<T>> reactions_;
  std::vector<Term<T>> terms_;
  std::vector<Share<T>> shares_;
  std::vector<Falloff<T>> falloffs_;
  std::vector<Level<T>> levels_;
  std::vector<Rate<T>> level_rates_;
  std::vector<Chebyshev<T>> fits_;
  std::vector<T> fit_coefficients_;
  std::vector<std::shared_ptr<void>> memory_;
  Tables<T> tables_;
};

}  // namespace shakedown::s3d
