#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "core/benchmark/verification.hpp"
#include "level2/s3d/mechanism.hpp"

namespace shakedown::s3d {

/// The rates at a point, from the mechanism itself and in fp64, each with a bound on its rounding.
class Reference {
 public:
  /// Of the kernel's numbers.
  struct Format {
    double roundoff;
    double least_rate;
    double largest_rate;
  };

  Reference(const Mechanism& mechanism, Format format)
      : mechanism_(mechanism), format_(format), species_(mechanism.species.size()) {}

  /// Throws Skipped where a reaction has no rate that the format can hold.
  void evaluate(double temperature, double pressure, std::span<const double> mole_fractions,
                std::span<Expected> rates) {
    t_ = temperature;
    log_t_ = std::log(t_);
    p_ = pressure;
    total_ = p_ / (gas_constant * t_);
    for (Count s = 0; s < species_.size(); ++s) {
      const double concentration = mole_fractions[s] * total_;
      species_[s] = {concentration, std::log(concentration), gibbs_of(mechanism_.species[s])};
      rates[s] = {};
    }
    for (const Reaction& reaction : mechanism_.reactions) {
      const Expected progress = progress_of(reaction);
      for (const Participant& one : reaction.participants) {
        const double net = one.product - one.reactant;
        rates[one.species].value += net * progress.value;
        rates[one.species].tolerance += std::abs(net) * progress.tolerance;
        // Each addition rounds a partial sum, in whatever order they come.
        species_[one.species].gross += std::abs(net * progress.value);
        species_[one.species].additions += 1;
      }
    }
    for (Count s = 0; s < species_.size(); ++s) {
      rates[s].tolerance += species_[s].additions * format_.roundoff * species_[s].gross;
    }
  }

 private:
  /// A natural logarithm. Its error is a few roundings of `size`, which sums the magnitudes of its
  /// terms, each times its influence.
  struct Log {
    double value = 0;
    double size = 0;

    void add(double weight, Log other) {
      value += weight * other.value;
      size += std::abs(weight) * other.size;
    }
    static Log of(double number, double condition) {
      const double log = std::log(number);
      return {log, std::abs(log) + condition};
    }
  };

  /// A rate or a rate constant. Its sign may be 0.
  struct Signed {
    double sign = 0;
    Log log;
  };

  struct SpeciesState {
    double concentration;
    double log_concentration;
    Log gibbs;  ///< g / RT - ln(p0 / RT)
    double gross = 0;
    double additions = 0;
  };

  static Log sum_of(std::initializer_list<double> terms) {
    Log sum;
    for (const double term : terms) sum.add(1, {term, std::abs(term)});
    return sum;
  }

  Log gibbs_of(const Species& species) const {
    const NasaPolynomial& a = t_ <= species.middle_temperature ? species.low : species.high;
    const double square = t_ * t_;
    return sum_of({a[0], -a[0] * log_t_, -a[1] * t_ / 2, -a[2] * square / 6,
                   -a[3] * square * t_ / 12, -a[4] * square * square / 20, a[5] / t_, -a[6], log_t_,
                   -std::log(atmosphere / gas_constant)});
  }

  Signed constant_of(const Arrhenius& rate) const {
    if (rate.factor == 0) return {};
    return {std::copysign(1.0, rate.factor),
            sum_of({std::log(std::abs(rate.factor)), rate.power * log_t_, -rate.activation / t_})};
  }

  Signed colliders_of(const Reaction& reaction) const {
    double listed = 0;
    double sum = 0;
    for (const Efficiency& one : reaction.efficiencies) {
      listed += species_[one.species].concentration;
      sum += one.value * species_[one.species].concentration;
    }
    double others = 0;
    if (reaction.efficiencies.size() < species_.size()) {
      others = reaction.default_efficiency * (total_ - listed);
    }
    if (sum + others <= 0) return {};
    const auto additions = static_cast<double>(reaction.efficiencies.size() + 4);
    const double magnitude = sum + reaction.default_efficiency * (total_ + listed);
    return {1, Log::of(sum + others, additions / 4 * magnitude / (sum + others))};
  }

  /// Troe's centre, or the base of SRI's power.
  Log centre_of(const Reaction& reaction) const {
    double sum = 0;
    double error = 0;
    const auto add = [&](double weight, double exponent) {
      const double term = weight == 0 ? 0 : weight * std::exp(exponent);
      sum += term;
      if (term != 0) error += std::abs(term) * (1 + std::abs(exponent));
    };
    const auto& [a, b, c, d, e] = reaction.blend;
    const bool is_troe = reaction.blending == Blending::troe;
    if (!is_troe) add(a, -b / t_);
    if (is_troe && b != 0) add(1 - a, -t_ / b);
    if (c != 0) add(is_troe ? a : 1, -t_ / c);
    if (is_troe && d != 0) add(1, -d / t_);
    if (!(error < format_.largest_rate)) refuse(reaction);
    return Log::of(std::max(sum, least_centre), error / std::max(std::abs(sum), least_centre));
  }

  Log broadening_of(const Reaction& reaction, Log reduced) const {
    const auto at = [&](double log_centre, double log_reduced) {
      const double centre = log_centre / std::numbers::ln10;
      double x = log_reduced / std::numbers::ln10;
      if (reaction.blending == Blending::troe) {
        x += -0.4 - 0.67 * centre;
        x /= 0.75 - 1.27 * centre - 0.14 * x;
      }
      return log_centre / (1 + x * x);
    };
    const Log centre = centre_of(reaction);
    const double value = at(centre.value, reduced.value);
    constexpr double step = 1e-6;
    const double by_centre = std::abs(at(centre.value + step, reduced.value) - value) / step;
    const double by_reduced = std::abs(at(centre.value, reduced.value + step) - value) / step;
    Log broadening{value, std::abs(value) + by_centre * centre.size + by_reduced * reduced.size};
    if (reaction.blending == Blending::sri) {
      broadening.add(1, sum_of({std::log(reaction.blend[3]), reaction.blend[4] * log_t_}));
    }
    return broadening;
  }

  Signed falloff_of(const Reaction& reaction, Signed colliders) const {
    const Signed high = constant_of(reaction.rate);
    const Signed low = constant_of(reaction.low_pressure_rate);
    if (high.sign == 0 || low.sign == 0) return {};
    Log reduced = low.log;
    reduced.add(1, colliders.log);
    reduced.add(-1, high.log);
    // k_high Pr / (1 + Pr), or where the reaction is chemically activated, k_low / (1 + Pr).
    Signed constant = low;
    if (reaction.form == Form::falloff) constant.log.add(1, colliders.log);
    const double log_sum =
        std::max(reduced.value, 0.0) + std::log1p(std::exp(-std::abs(reduced.value)));
    constant.log.add(-1, {log_sum, reduced.size + high.log.size});
    if (reaction.blending != Blending::lindemann)
      constant.log.add(1, broadening_of(reaction, reduced));
    return constant;
  }

  Log level_of(const Reaction& reaction, const PressureLevel& level) const {
    const Log first = constant_of(level.rates.front()).log;
    double highest = first.value;
    for (const Arrhenius& rate : level.rates)
      highest = std::max(highest, constant_of(rate).log.value);
    double sum = 0;
    double error = 0;
    for (const Arrhenius& rate : level.rates) {
      const Signed constant = constant_of(rate);
      const double part = std::exp(constant.log.value - highest);
      sum += constant.sign * part;
      error += part * (constant.log.size + 1);
    }
    if (sum <= 0) {
      throw Skipped(
          fmt::format("needs another temperature: at {:.0f} K, the PLOG rates for {:g} atm of "
                      "the reaction on line {} do not add up to more than 0",
                      t_, level.pressure / atmosphere, reaction.line));
    }
    return {highest + std::log(sum), error / sum};
  }

  Log between_levels(const Reaction& reaction) const {
    const std::vector<PressureLevel>& levels = reaction.levels;
    Count above = 0;
    while (above < levels.size() && levels[above].pressure <= p_) ++above;
    const Count below = above > 0 ? above - 1 : 0;
    above = std::min(above, levels.size() - 1);
    const Log low = level_of(reaction, levels[below]);
    Log constant = low;
    if (above != below && p_ > levels[below].pressure) {
      const Log high = level_of(reaction, levels[above]);
      const double part = std::log(p_ / levels[below].pressure) /
                          std::log(levels[above].pressure / levels[below].pressure);
      constant = {};
      constant.add(1 - part, low);
      constant.add(part, high);
    }
    // A level's weight is off by the rounding of ln p, against the distance to the next level.
    // That reaches one level further where the pressure is a level's own.
    for (Count i = std::max<Count>(below, 1); i <= std::min(above + 1, levels.size() - 1); ++i) {
      const double distance = std::log(levels[i].pressure / levels[i - 1].pressure);
      const double magnitude = constant_of(levels[i].rates.front()).log.value;
      constant.size += (std::abs(std::log(p_)) / distance + 1) *
                       (std::abs(constant.value) + std::abs(magnitude)) / 4;
    }
    return constant;
  }

  Log fit_of(const ChebyshevFit& fit) const {
    const auto polynomial = [](double degree, double x) {
      if (std::abs(x) <= 1) return std::cos(degree * std::acos(x));
      return std::pow(std::copysign(1.0, x), degree) * std::cosh(degree * std::acosh(std::abs(x)));
    };
    const auto reduce = [](double x, double first, double last) {
      Log reduced;
      reduced.add(1 / (last - first), sum_of({2 * x, -first, -last}));
      return reduced;
    };
    const Log t = reduce(1 / t_, 1 / fit.temperatures[0], 1 / fit.temperatures[1]);
    const Log p = reduce(std::log(p_), std::log(fit.pressures[0]), std::log(fit.pressures[1]));
    Log constant;
    for (Count k = 0; k < fit.coefficients.size(); ++k) {
      const Count row = k / fit.columns;
      const auto i = static_cast<double>(row);
      const auto j = static_cast<double>(k % fit.columns);
      const double of_t = polynomial(i, t.value);
      const double of_p = polynomial(j, p.value);
      const double height = std::max(1.0, std::abs(of_t)) * std::max(1.0, std::abs(of_p));
      constant.add(fit.coefficients[k] * std::numbers::ln10,
                   {of_t * of_p, height * (2 + i * i * t.size + j * j * p.size)});
    }
    return constant;
  }

  Expected progress_of(const Reaction& reaction) const {
    const Signed colliders = reaction.has_third_body() ? colliders_of(reaction) : Signed{1};
    if (colliders.sign == 0) return {};
    Signed forward = reaction.has_two_limits()          ? falloff_of(reaction, colliders)
                     : reaction.form == Form::plog      ? Signed{1, between_levels(reaction)}
                     : reaction.form == Form::chebyshev ? Signed{1, fit_of(reaction.fit)}
                                                        : constant_of(reaction.rate);
    Signed reverse = reaction.reverse_rate    ? constant_of(*reaction.reverse_rate)
                     : reaction.is_reversible ? forward
                                              : Signed{};
    if (reaction.form == Form::three_body) {
      forward.log.add(1, colliders.log);
      reverse.log.add(1, colliders.log);
    }
    for (const Participant& one : reaction.participants) {
      const SpeciesState& state = species_[one.species];
      const Log amount{state.log_concentration, std::abs(state.log_concentration) + 1};
      forward.log.add(one.forward_order, amount);
      reverse.log.add(one.reverse_order, amount);
      if (!reaction.reverse_rate) reverse.log.add(one.product - one.reactant, state.gibbs);
    }
    const Expected ahead = rate_of(reaction, forward);
    const Expected back = rate_of(reaction, reverse);
    return {ahead.value - back.value, ahead.tolerance + back.tolerance};
  }

  Expected rate_of(const Reaction& reaction, Signed rate) const {
    if (rate.sign == 0) return {};
    // Those within a term of the logarithm, and those of adding the terms.
    const auto roundings = static_cast<double>(6 + 2 * reaction.participants.size());
    const double error = roundings * format_.roundoff * (rate.log.size + 1);
    const double magnitude = std::exp(rate.log.value);
    constexpr double most_error = 0.1;
    if (!(error <= most_error) && !(rate.log.value + error < std::log(format_.least_rate))) {
      refuse(reaction);
    }
    if (!(magnitude < format_.largest_rate)) refuse(reaction);
    return {rate.sign * magnitude, magnitude * error * (1 + most_error) + format_.least_rate};
  }

  [[noreturn]] void refuse(const Reaction& reaction) const {
    throw Skipped(
        fmt::format("needs more precision, or another state: at {:.0f} K and {:g} Pa, the "
                    "rate of the reaction on line {} overflows or is lost in rounding",
                    t_, p_, reaction.line));
  }

  const Mechanism& mechanism_;
  Format format_;
  std::vector<SpeciesState> species_;
  double t_ = 0;
  double log_t_ = 0;
  double p_ = 0;
  double total_ = 0;
};

}  // namespace shakedown::s3d
