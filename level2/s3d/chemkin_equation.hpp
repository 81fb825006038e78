#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "level2/s3d/chemkin.hpp"

namespace shakedown::s3d {

inline constexpr Count longest_equation = 500;
inline constexpr double largest_coefficient = 1000;

/// One side of an equation.
struct Side {
  std::map<Count, double> coefficients;
  std::string third_body;  ///< empty, "+M", "(+M)", or a species' number in brackets
  std::optional<Count> collider;
};

/// The equation of the reaction on the current line.
class Equation {
 public:
  Equation(const ChemkinLines& lines, const SpeciesNames& names) : lines_(lines), names_(names) {}

  /// `text` has no blanks.
  void read(std::string_view text) {
    if (text.size() > longest_equation) {
      throw error(fmt::format("the equation is longer than {} letters", longest_equation));
    }
    const Count equals = text.find('=');
    if (equals == std::string_view::npos || equals != text.rfind('=')) {
      throw error("an equation has one of =, <=> and =>");
    }
    std::string_view left = text.substr(0, equals);
    std::string_view right = text.substr(equals + 1);
    if (left.ends_with('<') && !right.starts_with('>')) throw error("'<=' is not supported");
    is_reversible = left.ends_with('<') || !right.starts_with('>');
    if (left.ends_with('<')) left.remove_suffix(1);
    if (right.starts_with('>')) right.remove_prefix(1);
    sides = {read_side(left), read_side(right)};
    if (sides[0].third_body != sides[1].third_body) {
      throw error("the two sides have different third bodies");
    }
  }

  /// The same for two reactions that go the same way between the same species.
  std::string identity(bool reversed) const {
    std::string text = sides[0].third_body;
    for (const Side* side : {&sides[reversed ? 1 : 0], &sides[reversed ? 0 : 1]}) {
      for (const auto& [species, number] : side->coefficients) {
        text += fmt::format(" {}x{}", number, species);
      }
      text += '=';
    }
    return text;
  }

  Count species_named(std::string_view name) const {
    const std::optional<Count> species = names_.find(name);
    if (!species) throw error(quote_field(name) + " is not among the SPECIES");
    return *species;
  }

  std::array<Side, 2> sides;
  bool is_reversible = true;

 private:
  InputError error(const std::string& cause) const { return lines_.error(cause); }

  Side read_side(std::string_view text) const {
    Side side;
    if (const Count open = text.rfind("(+");
        open != std::string_view::npos && text.ends_with(')')) {
      const std::string_view name = text.substr(open + 2, text.size() - open - 3);
      if (!name.empty()) {
        if (lower_case(name) != "m") side.collider = species_named(name);
        side.third_body = side.collider ? fmt::format("({})", *side.collider) : "(+M)";
        text = text.substr(0, open);
      }
    }
    // A name may hold a '+', so the longest that is known is taken.
    for (Count end = text.size();;) {
      if (add_term(text.substr(0, end), side)) {
        if (end == text.size()) break;
        text.remove_prefix(end + 1);
        end = text.size();
      } else if (const Count plus = text.substr(0, end).rfind('+');
                 plus != std::string_view::npos) {
        end = plus;
      } else {
        const std::string_view term = text.substr(0, end);
        if (lower_case(term) == "hv") throw error("HV, for a photon, is not supported");
        throw error(term.empty() ? "a species is missing from the equation"
                                 : quote_field(term) + " is not among the SPECIES");
      }
    }
    if (side.coefficients.empty()) throw error("a species is missing from the equation");
    return side;
  }

  bool add_term(std::string_view term, Side& side) const {
    if (lower_case(term) == "m") {
      if (!side.third_body.empty()) throw error("a side has two third bodies");
      side.third_body = "+M";
      return true;
    }
    // A name may begin with a digit, too.
    const Count most_digits = std::min(term.find_first_not_of("0123456789."), term.size());
    for (Count digits = 0; digits <= most_digits; ++digits) {
      const std::optional<Count> species = names_.find(term.substr(digits));
      const std::optional<double> number = digits == 0 ? 1 : parse_number(term.substr(0, digits));
      if (!species || !number) continue;
      if (*number > largest_coefficient) {
        throw error(fmt::format("a coefficient is more than {}", largest_coefficient));
      }
      side.coefficients[*species] += *number;
      return true;
    }
    return false;
  }

  const ChemkinLines& lines_;
  const SpeciesNames& names_;
};

}  // namespace shakedown::s3d
