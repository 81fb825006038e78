#include "level2/s3d/s3d.hpp"

#include "core/benchmark/case.hpp"
#include "core/benchmark/time_split.hpp"
#include "level2/s3d/reference.hpp"
#include "level2/s3d/tables.hpp"

namespace shakedown::s3d {
namespace {

/// A mechanism with the counts of SHOC's. Its species are two isomers of each of 11 masses, which
/// every reaction conserves. Its rates are all of a size, so that none can be left out unseen.
class Generator {
 public:
  explicit Generator(const Random& random) : random_(random) {}

  Mechanism mechanism() {
    Mechanism made;
    for (Count i = 0; i < 2 * masses; ++i) {
      made.species.push_back({"", usual_temperature, polynomial(), polynomial()});
    }
    for (Count i = 0; i < reactions; ++i) {
      made.reactions.push_back(i < falloffs + three_bodies ? recombination(i) : exchange());
    }
    return made;
  }

 private:
  static constexpr Count masses = 11;
  static constexpr Count reactions = 206;
  static constexpr Count falloffs = 21;
  static constexpr Count without_broadening = 3;
  static constexpr Count three_bodies = 8;
  static constexpr Count colliders = 6;
  static constexpr double usual_temperature = 1200;

  double between(double low, double high) {
    return low + (high - low) * random_.unit<double>(drawn_++);
  }
  Count mass_between(Count low, Count high) {
    return low + random_.below(drawn_++, high - low + 1);
  }
  Count isomer(Count mass) { return 2 * (mass - 1) + random_.below(drawn_++, 2); }

  /// At the usual temperature, equilibrium constants are near 1.
  NasaPolynomial polynomial() {
    NasaPolynomial a{between(2.5, 4.5), between(0, 2e-3),       between(-1e-6, 0),
                     between(0, 2e-10), between(-2e-14, 2e-14), between(-1500, 1500)};
    const double t = usual_temperature;
    a[6] = a[0] * (1 - std::log(t)) -
           t * (a[1] / 2 + t * (a[2] / 6 + t * (a[3] / 12 + t * a[4] / 20))) + a[5] / t -
           std::log(atmosphere / (gas_constant * t)) + between(-1, 1);
    return a;
  }

  Arrhenius rate(double usual) {
    Arrhenius made{usual * between(0.5, 2), between(-2, 2), between(0, 8000)};
    made.factor *=
        std::exp(made.activation / usual_temperature) / std::pow(usual_temperature, made.power);
    return made;
  }

  Reaction between_masses(std::initializer_list<Count> reactants,
                          std::initializer_list<Count> products) {
    Reaction made{.rate = rate(0.01)};
    for (const Count mass : reactants) made.participants.push_back({isomer(mass), 1, 0, 1, 0});
    for (const Count mass : products) made.participants.push_back({isomer(mass), 0, 1, 0, 1});
    return made;
  }

  Reaction exchange() {
    for (;;) {
      const Count a = mass_between(1, masses);
      const Count b = mass_between(1, masses);
      const Count c = mass_between(1, masses);
      if (c != a && c != b && c < a + b && a + b - c <= masses) {
        return between_masses({a, b}, {c, a + b - c});
      }
    }
  }

  Reaction recombination(Count index) {
    const Count a = mass_between(1, masses - 1);
    const Count b = mass_between(1, masses - a);
    Reaction made = between_masses({a, b}, {a + b});
    for (Count i = 0; i < colliders; ++i) {
      made.efficiencies.push_back({isomer(1 + (a + i) % masses), between(0, 6)});
    }
    made.low_pressure_rate = rate(0.001);
    made.form = index < falloffs ? Form::falloff : Form::three_body;
    if (made.form == Form::three_body) made.rate = made.low_pressure_rate;
    if (index >= without_broadening && index < falloffs) made.blending = Blending::troe;
    made.blend = {between(0.2, 0.8), between(100, 1000), between(1000, 3000), between(4000, 9000)};
    return made;
  }

  Random random_;
  Count drawn_ = 0;
};

/// The gas at each point: at random, or the same at all if either parameter is set. Random states
/// repeat too, after as many as the host can verify in a second or so.
template <typename T>
class Grid {
 public:
  Grid(const Case& test, Count species, Count reactions)
      : random_(test.random("states")),
        species_(species),
        is_uniform_(test.params().has("temperature") || test.params().has("pressure")),
        temperature_(test.params().has("temperature") ? test.real("temperature") : 1000),
        pressure_(test.params().has("pressure") ? test.real("pressure") : atmosphere),
        period_(is_uniform_ ? 1 : std::min(test.count("n"), (budget / (species + reactions)) | 1U)),
        mole_fractions_(period_ * species) {
    cpu::parallel_for(distinct_points(), [&](cpu::Range points) {
      for (Count point = points.begin; point < points.end; ++point) {
        const auto share = [&](Count s) { return is_uniform_ ? 1 : 0.1 + draw(point, 2 + s); };
        double sum = 0;
        for (Count s = 0; s < species; ++s) sum += share(s);
        for (Count s = 0; s < species; ++s) {
          mole_fractions_[point * species + s] = static_cast<T>(share(s) / sum);
        }
      }
    });
  }

  /// It is odd, so that a kernel which is out by a power of two does not meet the same state.
  Count distinct_points() const { return period_; }

  T temperature(Count point) const {
    return static_cast<T>(is_uniform_ ? temperature_ : 800 + 1200 * draw(point, 0));
  }
  T pressure(Count point) const {
    return static_cast<T>(is_uniform_ ? pressure_ : atmosphere * (0.5 + 1.5 * draw(point, 1)));
  }
  T mole_fraction(Count index) const { return mole_fractions_[index % mole_fractions_.size()]; }

 private:
  /// Species and reactions, times points.
  static constexpr Count budget = Count{1} << 23U;

  double draw(Count point, Count k) const {
    return random_.unit<double>(point % period_ * (species_ + 2) + k);
  }

  Random random_;
  Count species_;
  bool is_uniform_;
  double temperature_;
  double pressure_;
  Count period_;
  HostVector<T> mole_fractions_;
};

template <typename T>
HostVector<Expected> expected_rates(const Mechanism& mechanism, const Grid<T>& grid) {
  // Room for the sum of a species' rates.
  constexpr double headroom = 1e8;
  const Reference::Format format{.roundoff = unit_roundoff<T> + unit_roundoff<double>,
                                 .least_rate = std::exp2(lowest_exponent<T> + 1.0),
                                 .largest_rate = std::numeric_limits<T>::max() / headroom};
  const Count species = mechanism.species.size();
  HostVector<Expected> expected(grid.distinct_points() * species);
  cpu::parallel_for(grid.distinct_points(), [&](cpu::Range points) {
    Reference reference(mechanism, format);
    std::vector<double> fractions(species);
    for (Count point = points.begin; point < points.end; ++point) {
      for (Count s = 0; s < species; ++s) fractions[s] = grid.mole_fraction(point * species + s);
      reference.evaluate(grid.temperature(point), grid.pressure(point), fractions,
                         {&expected[point * species], species});
    }
  });
  return expected;
}

template <typename T>
void run_s3d(Case& test) {
  const Mechanism mechanism = test.files().empty() ? Generator(test.random("mechanism")).mechanism()
                                                   : read_chemkin(test.files());
  for (const std::string& warning : mechanism.warnings) test.add_caveat(warning);
  const Count n = test.count("n");
  const Shape shape{n, mechanism.species.size()};
  const Grid<T> grid(test, mechanism.species.size(), mechanism.reactions.size());
  const States<T> states{
      test.input<T>("temperature", n, [&](Count i) { return grid.temperature(i); }),
      test.input<T>("pressure", n, [&](Count i) { return grid.pressure(i); }),
      test.input<T>("mole_fractions", shape, [&](Count i) { return grid.mole_fraction(i); })};
  const auto rates = test.output<T>("rates", shape);
  const DeviceMechanism<T> on_device(mechanism, test.stream());
  const auto solve = test.kernel<Rates<T>>(on_device.tables());

  const Timing time = test.time([&](Stream& stream) { solve(states, rates, stream); });

  const HostVector<Expected> expected = expected_rates(mechanism, grid);
  test.verify_each(rates, [&](Count i) { return expected[i % expected.size()]; });
  test.report_rate("rate", static_cast<double>(n) / 1e6, time);
}

Count automatic_points(const Model& model, const Params& /*params*/) {
  return model.gpu ? Count{1} << 19U : model.threads << 15U;
}

Parameter optional_real(std::string name, std::string help, double least, double most) {
  Parameter made = real(std::move(name), std::move(help), least, least, most);
  made.defaults = {};
  return made;
}

const Registration registration{{
    .name = "level2.s3d",
    .summary = "SHOC's chemical source terms at each point of a grid (structured grid)",
    .parameters = {precision({"fp32", "fp64"}),
                   count("n", "Points",
                         {.tiny = 70,
                          .small = 24 * 24 * 24,
                          .medium = 48 * 48 * 48,
                          .large = 1 << 22,
                          .automatic = automatic_points,
                          .most = 1 << 30}),
                   optional_real("temperature",
                                 "In K, at every point, with equal mole fractions; 1000 if only "
                                 "the pressure is set",
                                 100, 20'000),
                   optional_real("pressure",
                                 "In Pa, at every point, with equal mole fractions; 101325 if only "
                                 "the temperature is set",
                                 1e-3, 1e10)},
    .metrics = with_time_split({rate_metric("Mpoint/s", "n / time")}),
    .input = Input{.help = "A CHEMKIN mechanism and, unless it holds them, its thermodynamic data",
                   .files = 0,
                   .recognises = looks_like_chemkin,
                   .check = [](const std::vector<std::string>& paths) { read_chemkin(paths); }},
    .counts_transfers = true,
    .run = by_precision(run_s3d<float>, run_s3d<double>),
}};

}  // namespace
}  // namespace shakedown::s3d
