#pragma once

#include <cstdint>

#include "core/device/kernel.hpp"

// A mechanism as the kernels take it. They work with logarithms to base 2, so that a rate is one
// exponential and no factor of it can overflow, even in fp32.
namespace shakedown::s3d {

using Index = std::uint32_t;

inline constexpr double gas_constant = 8.31446261815324;

/// Part of one of the tables.
struct alignas(8) Slice {
  Index begin = 0;
  Index end = 0;
};

/// A kernel may take any smaller rate to be 2 to this power.
template <typename T>
inline constexpr T lowest_exponent = sizeof(T) == sizeof(float) ? -100 : -900;
/// Troe's centre, and the base of SRI's power, are taken to be this at least.
inline constexpr double least_centre = 1e-20;

/// sign 2^(constant + by_log log2 T + by_inverse / T), where the sign may be 0.
template <typename T>
struct alignas(16) Rate {
  T constant = 0;
  T by_log = 0;
  T by_inverse = 0;
  T sign = 0;
};

/// log2 of exp(g / RT) RT / p0: the logarithm of `rate`, and a polynomial from T up to T^4.
template <typename T>
struct Gibbs {
  Rate<T> rate;
  T powers[4];
};

/// A species' weights in the logarithms of one reaction's two rates.
template <typename T>
struct alignas(16) Term {
  T forward_order;
  T reverse_order;
  T gibbs;
  Index species;
};

/// One term of a sum over species or over reactions.
template <typename T>
struct alignas(2 * sizeof(T)) Share {
  T weight;
  Index of;
};

template <typename T>
struct SpeciesEntry {
  Gibbs<T> low;
  Gibbs<T> high;
  T middle_temperature;
  Slice reactions;  ///< of `shares`
};

/// What multiplies both of a reaction's rates.
enum class Factor : Index { none, third_body, falloff, levels, chebyshev };

template <typename T>
struct ReactionEntry {
  Rate<T> forward;
  Rate<T> reverse;
  Slice terms;
  Factor factor = Factor::none;
  Slice details;    ///< of the factor's own table
  Slice colliders;  ///< of `shares`
  T default_efficiency = 0;
};

template <typename T>
struct Falloff {
  enum class Shape : Index { lindemann, troe, sri };
  /// weight 2^(by_temperature T + by_inverse / T)
  struct CentreTerm {
    T weight;
    T by_temperature;
    T by_inverse;
  };

  Rate<T> ratio;  ///< of the limit at low pressure to that at high
  CentreTerm centre[3];
  Shape shape;
  bool is_activated;
};

/// Its weight is 1 at its own pressure, and falls with these slopes on each side.
template <typename T>
struct Level {
  T log_pressure;
  T slope_below;
  T slope_above;
  Slice rates;
};

template <typename T>
struct Chebyshev {
  /// These map 1 / T and log2 p to the range from -1 to 1.
  T temperature_scale;
  T temperature_offset;
  T pressure_scale;
  T pressure_offset;
  Index columns;
  Slice coefficients;
};

/// In the device's memory.
template <typename T>
struct Tables {
  DeviceSpan<const SpeciesEntry<T>> species;
  DeviceSpan<const ReactionEntry<T>> reactions;
  DeviceSpan<const Term<T>> terms;
  DeviceSpan<const Share<T>> shares;
  DeviceSpan<const Falloff<T>> falloffs;
  DeviceSpan<const Level<T>> levels;
  DeviceSpan<const Rate<T>> level_rates;
  DeviceSpan<const Chebyshev<T>> fits;
  DeviceSpan<const T> fit_coefficients;
};

/// Of each point. Every number is above 0.
template <typename T>
struct States {
  DeviceSpan<const T> temperatures;
  DeviceSpan<const T> pressures;
  DeviceSpan<const T> mole_fractions;  ///< points x species
};

/// The net rate at which each species is made, points x species, in mol/(m^3 s).
template <typename T>
struct Rates : Kernel<void(const States<T>&, DeviceSpan<T> rates, Stream&), Tables<T>> {};

}  // namespace shakedown::s3d
