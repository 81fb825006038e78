#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "level2/s3d/s3d.hpp"

// A gas-phase mechanism as CHEMKIN describes it, in mol, m, s, K and Pa.
namespace shakedown::s3d {

inline constexpr double atmosphere = 101325;

using NasaPolynomial = std::array<double, 7>;

struct Species {
  std::string name;
  double middle_temperature = 0;  ///< the highest at which `low` holds
  NasaPolynomial low{};
  NasaPolynomial high{};
};

/// factor T^power exp(-activation / T)
struct Arrhenius {
  double factor = 0;
  double power = 0;
  double activation = 0;
};

/// A species in one reaction. The orders are the coefficients, unless FORD or RORD changed them.
struct Participant {
  Count species = 0;
  double reactant = 0;
  double product = 0;
  double forward_order = 0;
  double reverse_order = 0;
};

struct Efficiency {
  Count species = 0;
  double value = 0;
};

/// At one pressure of a PLOG reaction, the rate constant is the sum of these.
struct PressureLevel {
  double pressure = 0;
  std::vector<Arrhenius> rates;
};

struct ChebyshevFit {
  std::array<double, 2> temperatures{300, 2500};
  std::array<double, 2> pressures{0.001 * atmosphere, 100 * atmosphere};
  Count columns = 0;                 ///< one for each degree in the pressure
  std::vector<double> coefficients;  ///< of log10 k, row-major
};

enum class Form { elementary, three_body, falloff, activated, plog, chebyshev };
enum class Blending { lindemann, troe, sri };

struct Reaction {
  Count line = 0;
  Form form = Form::elementary;
  std::vector<Participant> participants;
  Arrhenius rate;  ///< where it has two limits, that at high pressure
  Arrhenius low_pressure_rate;
  bool is_reversible = true;
  std::optional<Arrhenius> reverse_rate;  ///< else it follows from the equilibrium
  double default_efficiency = 1;
  std::vector<Efficiency> efficiencies;
  Blending blending = Blending::lindemann;
  /// Troe's a, T***, T* and T**, or SRI's a to e. A term whose temperature is 0 is left out.
  std::array<double, 5> blend{};
  std::vector<PressureLevel> levels;  ///< by rising pressure
  ChebyshevFit fit;

  bool has_two_limits() const { return form == Form::falloff || form == Form::activated; }
  bool has_third_body() const { return form == Form::three_body || has_two_limits(); }
};

struct Mechanism {
  std::vector<Species> species;
  std::vector<Reaction> reactions;
  std::vector<std::string> warnings;
};

/// One mechanism, and any files of thermodynamic data for it, in any order. Throws InputError.
Mechanism read_chemkin(const std::vector<std::string>& paths);

bool looks_like_chemkin(const std::string& path);

}  // namespace shakedown::s3d
