#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shakedown {

struct Quantity {
  double number = 0;
  std::string unit;  ///< empty for a pure number
};

/// "48 GB/s", "5%", "0.9". Throws UsageError.
Quantity parse_quantity(std::string_view text);

/// The factor that turns a number of `from` into one of `to`; none if they measure different
/// things.
std::optional<double> conversion(std::string_view from, std::string_view to);

/// Throws UsageError, which says what to write instead.
double converted(const Quantity& quantity, const std::string& unit);

/// "5%" or "0.05", between none and all. `option` is for the UsageError.
double parse_share(std::string_view text, std::string_view option);

/// "12.1 GB/s"; a pure number stands alone.
std::string format_quantity(double number, const std::string& unit);

}  // namespace shakedown
