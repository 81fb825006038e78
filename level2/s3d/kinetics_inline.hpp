// The chemistry of both kernels, for a few points at once. Highway compiles it once for each of its
// targets, so it has no guard, and is included inside a kernel's namespace. That must first define:
//
//     SHAKEDOWN_KINETICS      what qualifies an inline function
//     Lane<T>, lanes_held<T>  a number or a vector of them, and how many make up Points
//     splat, lane_mul_add, lane_max, lane_where_at_most, lane_log2, exp2_lanes

template <typename T>
struct alignas(std::min<Count>(64, lanes_held<T> * sizeof(Lane<T>))) Points {
  Points() = default;
  SHAKEDOWN_KINETICS Points(T all) {
    for (Lane<T>& lane : of) lane = splat(all);
  }
  // g++ would copy the whole in pieces of 16 bytes, and a wider load of them would then stall.
  SHAKEDOWN_KINETICS Points(const Points& other) { *this = other; }
  SHAKEDOWN_KINETICS Points& operator=(const Points& other) {  // NOLINT(*-self-assignment)
    for (unsigned i = 0; i < lanes_held<T>; ++i) of[i] = other.of[i];
    return *this;
  }

  Lane<T> of[lanes_held<T>];
};

/// Points, or one number for all of them.
template <typename T>
using Operand = std::type_identity_t<Points<T>>;

#define SHAKEDOWN_ELEMENTWISE(expression)                                   \
  Points<T> result;                                                         \
  for (unsigned i = 0; i < lanes_held<T>; ++i) result.of[i] = (expression); \
  return result

template <typename T>
SHAKEDOWN_KINETICS Points<T> operator+(const Points<T>& a, const Operand<T>& b) {
  SHAKEDOWN_ELEMENTWISE(a.of[i] + b.of[i]);
}
template <typename T>
SHAKEDOWN_KINETICS Points<T> operator-(const Points<T>& a, const Operand<T>& b) {
  SHAKEDOWN_ELEMENTWISE(a.of[i] - b.of[i]);
}
template <typename T>
SHAKEDOWN_KINETICS Points<T> operator*(const Points<T>& a, const Operand<T>& b) {
  SHAKEDOWN_ELEMENTWISE(a.of[i] * b.of[i]);
}
template <typename T>
SHAKEDOWN_KINETICS Points<T> operator/(const Points<T>& a, const Operand<T>& b) {
  SHAKEDOWN_ELEMENTWISE(a.of[i] / b.of[i]);
}
template <typename T>
SHAKEDOWN_KINETICS Points<T> mul_add(const Points<T>& a, const Operand<T>& b, const Operand<T>& c) {
  SHAKEDOWN_ELEMENTWISE(lane_mul_add(a.of[i], b.of[i], c.of[i]));
}
template <typename T>
SHAKEDOWN_KINETICS Points<T> larger(const Points<T>& a, const Operand<T>& b) {
  SHAKEDOWN_ELEMENTWISE(lane_max(a.of[i], b.of[i]));
}
template <typename T>
SHAKEDOWN_KINETICS Points<T> where_at_most(const Points<T>& a, const Operand<T>& limit,
                                           const Operand<T>& yes, const Operand<T>& no) {
  SHAKEDOWN_ELEMENTWISE(lane_where_at_most(a.of[i], limit.of[i], yes.of[i], no.of[i]));
}
template <typename T>
SHAKEDOWN_KINETICS Points<T> logarithm(const Points<T>& a) {
  SHAKEDOWN_ELEMENTWISE(lane_log2(a.of[i]));
}
#undef SHAKEDOWN_ELEMENTWISE

template <typename T>
SHAKEDOWN_KINETICS Points<T> exponential(Points<T> a) {
  exp2_lanes<T>(a.of);
  return a;
}

/// A workspace is rows of Points: these, then three for each species, then one for each reaction.
enum StateRow : Index { temperature, inverse, log_temperature, log_pressure, total, state_rows };

template <typename T>
constexpr Count rows_needed(const Tables<T>& tables) {
  return state_rows + 3 * tables.species.size() + tables.reactions.size();
}

/// Each of the four steps needs all of the one before, whose parts may be done in any order.
template <typename T>
class Kinetics {
 public:
  /// Row r of the workspace is `rows[r * stride]`.
  SHAKEDOWN_KINETICS Kinetics(const Tables<T>& tables, Points<T>* rows, Index stride)
      : tables_(tables), rows_(rows), stride_(stride) {}

  SHAKEDOWN_KINETICS void set_state(const Points<T>& kelvins, const Points<T>& pascals) const {
    const Points<T> reciprocal = Points<T>(1) / kelvins;
    row(temperature) = kelvins;
    row(inverse) = reciprocal;
    row(log_temperature) = logarithm(kelvins);
    row(log_pressure) = logarithm(pascals);
    row(total) = pascals * reciprocal * static_cast<T>(1 / gas_constant);
  }

  SHAKEDOWN_KINETICS void set_species(Index species, const Points<T>& mole_fraction) const {
    const SpeciesEntry<T>& entry = tables_.species[species];
    const Points<T> amount = mole_fraction * row(total);
    concentration(species) = amount;
    log_concentration(species) = logarithm(amount);
    gibbs(species) = where_at_most(row(temperature), entry.middle_temperature, log_of(entry.low),
                                   log_of(entry.high));
  }

  SHAKEDOWN_KINETICS void set_reaction(Index reaction) const {
    const ReactionEntry<T>& entry = tables_.reactions[reaction];
    const Points<T> factor = entry.factor == Factor::none ? Points<T>(0) : log_of_factor(entry);
    const Rate<T> forward_rate = entry.forward;
    const Rate<T> reverse_rate = entry.reverse;
    Points<T> forward = factor + log_of(forward_rate);
    Points<T> reverse = factor + log_of(reverse_rate);
    const Slice terms = entry.terms;
    for (Index i = terms.begin; i < terms.end; ++i) {
      const Term<T> term = tables_.terms[i];
      const Points<T> amount = log_concentration(term.species);
      forward = mul_add(amount, term.forward_order, forward);
      reverse = mul_add(amount, term.reverse_order, reverse);
      reverse = mul_add(gibbs(term.species), term.gibbs, reverse);
    }
    Points<T> net = 0;
    if (forward_rate.sign != 0) net = exponential(forward) * forward_rate.sign;
    if (reverse_rate.sign != 0) net = net - exponential(reverse) * reverse_rate.sign;
    progress(reaction) = net;
  }

  SHAKEDOWN_KINETICS Points<T> production(Index species) const {
    const Slice reactions = tables_.species[species].reactions;
    Points<T> sum = 0;
    for (Index i = reactions.begin; i < reactions.end; ++i) {
      const Share<T> share = tables_.shares[i];
      sum = mul_add(progress(share.of), share.weight, sum);
    }
    return sum;
  }

 private:
  static constexpr T log10_of_2 = static_cast<T>(0.30102999566398120);
  /// Keeps a logarithm finite where it will have no weight.
  static constexpr T least_sum = static_cast<T>(1e-30);

  SHAKEDOWN_KINETICS Points<T>& row(Index number) const { return rows_[number * stride_]; }
  SHAKEDOWN_KINETICS Points<T>& log_concentration(Index species) const {
    return row(state_rows + 3 * species);
  }
  SHAKEDOWN_KINETICS Points<T>& gibbs(Index species) const {
    return row(state_rows + 3 * species + 1);
  }
  SHAKEDOWN_KINETICS Points<T>& concentration(Index species) const {
    return row(state_rows + 3 * species + 2);
  }
  SHAKEDOWN_KINETICS Points<T>& progress(Index reaction) const {
    return row(state_rows + 3 * static_cast<Index>(tables_.species.size()) + reaction);
  }

  SHAKEDOWN_KINETICS Points<T> log_of(const Rate<T>& rate) const {
    return mul_add(row(inverse), rate.by_inverse,
                   mul_add(row(log_temperature), rate.by_log, rate.constant));
  }

  SHAKEDOWN_KINETICS Points<T> log_of(const Gibbs<T>& fit) const {
    const Points<T> t = row(temperature);
    const Points<T> higher = mul_add(t, mul_add(t, fit.powers[3], fit.powers[2]), fit.powers[1]);
    return mul_add(t, mul_add(t, higher, fit.powers[0]), log_of(fit.rate));
  }

  SHAKEDOWN_KINETICS Points<T> log_of_factor(const ReactionEntry<T>& entry) const {
    if (entry.factor == Factor::levels) return log_between_levels(entry.details);
    if (entry.factor == Factor::chebyshev) return log_of_fit(tables_.fits[entry.details.begin]);
    Points<T> colliders = row(total) * entry.default_efficiency;
    for (Index i = entry.colliders.begin; i < entry.colliders.end; ++i) {
      const Share<T> share = tables_.shares[i];
      colliders = mul_add(concentration(share.of), share.weight, colliders);
    }
    const Points<T> log_colliders = logarithm(colliders);
    if (entry.factor == Factor::third_body) return log_colliders;

    const Falloff<T>& falloff = tables_.falloffs[entry.details.begin];
    const Points<T> reduced = log_of(falloff.ratio) + log_colliders;
    // log(Pr / (1 + Pr)), from a power that cannot overflow.
    const Points<T> above = larger(reduced, 0);
    const Points<T> below = reduced - above;
    Points<T> factor = below - logarithm(exponential(below - above) + 1);
    if (falloff.is_activated) factor = factor - log_colliders;
    if (falloff.shape == Falloff<T>::Shape::lindemann) return factor;
    return factor + log_of_broadening(falloff, reduced * log10_of_2);
  }

  SHAKEDOWN_KINETICS Points<T> log_of_broadening(const Falloff<T>& falloff,
                                                 const Points<T>& log10_reduced) const {
    Points<T> centre = 0;
    for (const auto& term : falloff.centre) {
      if (term.weight == 0) continue;
      const Points<T> power =
          mul_add(row(temperature), term.by_temperature, row(inverse) * term.by_inverse);
      centre = mul_add(exponential(power), term.weight, centre);
    }
    const Points<T> log_centre = logarithm(larger(centre, static_cast<T>(least_centre)));
    Points<T> distance = log10_reduced;
    if (falloff.shape == Falloff<T>::Shape::troe) {
      const Points<T> log10_centre = log_centre * log10_of_2;
      const Points<T> shifted = distance + mul_add(log10_centre, T(-0.67), T(-0.4));
      distance = shifted / mul_add(shifted, T(-0.14), mul_add(log10_centre, T(-1.27), T(0.75)));
    }
    return log_centre / mul_add(distance, distance, 1);
  }

  /// The points may lie between different levels, so every level is weighed for each.
  SHAKEDOWN_KINETICS Points<T> log_between_levels(Slice levels) const {
    Points<T> sum = 0;
    for (Index i = levels.begin; i < levels.end; ++i) {
      const Level<T>& level = tables_.levels[i];
      const Points<T> offset = row(log_pressure) - level.log_pressure;
      const Points<T> slope = where_at_most(offset, 0, level.slope_below, level.slope_above);
      sum = mul_add(larger(mul_add(offset, slope, 1), 0), log_of_sum(level.rates), sum);
    }
    return sum;
  }

  SHAKEDOWN_KINETICS Points<T> log_of_sum(Slice rates) const {
    Points<T> highest = log_of(tables_.level_rates[rates.begin]);
    if (rates.end - rates.begin == 1) return highest;
    for (Index i = rates.begin + 1; i < rates.end; ++i) {
      highest = larger(highest, log_of(tables_.level_rates[i]));
    }
    Points<T> sum = 0;
    for (Index i = rates.begin; i < rates.end; ++i) {
      const Rate<T> rate = tables_.level_rates[i];
      sum = mul_add(exponential(log_of(rate) - highest), rate.sign, sum);
    }
    return highest + logarithm(larger(sum, least_sum));
  }

  SHAKEDOWN_KINETICS Points<T> log_of_fit(const Chebyshev<T>& fit) const {
    const Points<T> t = mul_add(row(inverse), fit.temperature_scale, fit.temperature_offset);
    const Points<T> p = mul_add(row(log_pressure), fit.pressure_scale, fit.pressure_offset);
    Points<T> sum = 0;
    Polynomials of_t{t, 1};
    for (Index first = fit.coefficients.begin; first < fit.coefficients.end; first += fit.columns) {
      Polynomials of_p{p, 1};
      for (Index i = first; i < first + fit.columns; ++i, of_p.advance(p)) {
        sum = mul_add(of_t.current * of_p.current, tables_.fit_coefficients[i], sum);
      }
      of_t.advance(t);
    }
    return sum;
  }

  /// Two of Chebyshev's in a row. That of degree -1 equals that of degree 1.
  struct Polynomials {
    Points<T> previous;
    Points<T> current;

    SHAKEDOWN_KINETICS void advance(const Points<T>& x) {
      const Points<T> next = (x + x) * current - previous;
      previous = current;
      current = next;
    }
  };

  const Tables<T>& tables_;
  Points<T>* rows_;
  Index stride_;
};
