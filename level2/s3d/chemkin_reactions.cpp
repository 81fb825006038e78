// The REACTIONS section of a CHEMKIN mechanism.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "level2/s3d/chemkin_equation.hpp"

namespace shakedown::s3d {
namespace {

constexpr Count most_pressure_rates = 1000;
constexpr double highest_degree = 32;
constexpr double cubic_centimetre = 1e-6;

struct Units {
  double kelvins = 4.184 / gas_constant;  ///< of an energy
  double volume = cubic_centimetre;       ///< for an amount, in m^3/mol

  void read(std::string_view text, const ChemkinLines& lines) {
    constexpr double avogadro = 6.02214076e23;
    constexpr double faraday = 96485.33212331;
    for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
      const std::string_view unit = word.substr(0, word.find('/'));
      const bool is_molar = unit == word || abbreviates(word.substr(unit.size()), "/moles", 1);
      const auto is = [&](std::string_view name, Count least) {
        return is_molar && abbreviates(unit, name, least);
      };
      if (is("calories", 3)) {
        kelvins = Units{}.kelvins;
      } else if (is("kcalories", 4)) {
        kelvins = 1000 * Units{}.kelvins;
      } else if (is("joules", 1) || is("kjoules", 2)) {
        kelvins = (is("joules", 1) ? 1 : 1000) / gas_constant;
      } else if (is("kelvins", 1) || is("evolts", 2)) {
        kelvins = is("kelvins", 1) ? 1 : faraday / gas_constant;
      } else if (is("moles", 3) || is("molecules", 5)) {
        volume = cubic_centimetre * (is("moles", 3) ? 1 : avogadro);
      } else {
        throw lines.error("the unit or option " + quote_field(word) + " is not supported");
      }
    }
  }

  void convert(Arrhenius& rate, double order) const {
    rate.factor *= std::pow(volume, order - 1);
    rate.activation *= kelvins;
  }
};

/// Reads a reaction's first line, and then those that add to it.
class ReactionReader {
 public:
  ReactionReader(const ChemkinLines& lines, const SpeciesNames& names, const Units& units,
                 std::string_view text)
      : lines_(lines), names_(names), units_(units), equation_(lines, names) {
    reaction_.line = lines.number();
    std::array<double, 3> numbers{};
    for (Count i = numbers.size(); i-- > 0;) {
      const std::optional<double> number = parse_fortran(take_last_word(text));
      if (!number) throw error("a reaction ends in three numbers: A, b and E");
      numbers[i] = *number;
    }
    reaction_.rate = rate_of(numbers.data());
    std::string equation(text);
    if (parse_fortran(take_last_word(text)))
      throw error("more than three numbers follow the equation");
    std::erase(equation, ' ');
    equation_.read(equation);
    reaction_.is_reversible = equation_.is_reversible;
    for (const auto& [species, number] : equation_.sides[0].coefficients) {
      participant(species).reactant = participant(species).forward_order = number;
    }
    for (const auto& [species, number] : equation_.sides[1].coefficients) {
      participant(species).product = participant(species).reverse_order = number;
    }
  }

  /// Keywords and species, each with or without values between slashes.
  void read_more(std::string_view text) {
    for (text = trim(text); !text.empty(); text = trim(text)) {
      const std::string_view name = text.substr(0, text.find_first_of(" /"));
      text = trim(text.substr(name.size()));
      std::string_view values;
      if (text.starts_with('/')) {
        Count close = text.find('/', 1);
        if (lower_case(name) == "units") close = text.rfind('/');  // they hold slashes themselves
        if (close == 0 || close == std::string_view::npos) {
          throw error("the values of " + quote_field(name) + " have no closing slash");
        }
        values = text.substr(1, close - 1);
        text.remove_prefix(close + 1);
      }
      apply(name, values);
    }
  }

  Reaction finish() {
    choose_form();
    double forward_order = reaction_.form == Form::three_body ? 1 : 0;
    double reverse_order = forward_order;
    for (const Participant& one : reaction_.participants) {
      forward_order += one.forward_order;
      reverse_order += one.reverse_order;
    }
    if (reaction_.form == Form::activated) --forward_order;
    convert(reaction_.rate, forward_order);
    convert(reaction_.low_pressure_rate, forward_order + 1);
    if (reaction_.reverse_rate) convert(*reaction_.reverse_rate, reverse_order);
    for (auto& [pressure, rates] : levels_) {
      if (std::ranges::none_of(rates, [](const Arrhenius& rate) { return rate.factor > 0; })) {
        throw fault(fmt::format("PLOG has no rate above 0 at {:g} atm", pressure));
      }
      for (Arrhenius& rate : rates) convert(rate, forward_order);
      reaction_.levels.push_back({pressure * atmosphere, rates});
    }
    if (reaction_.form == Form::chebyshev) {
      reaction_.fit.coefficients[0] += (forward_order - 1) * std::log10(units_.volume);
    }
    return std::move(reaction_);
  }

  const Equation& equation() const { return equation_; }
  bool is_duplicate() const { return is_duplicate_; }

 private:
  InputError error(const std::string& cause) const { return lines_.error(cause); }
  /// Of the reaction as a whole.
  InputError fault(const std::string& cause) const {
    return {lines_.path(), reaction_.line, cause};
  }

  static std::string_view take_last_word(std::string_view& text) {
    text = text.substr(0, text.find_last_not_of(" ,") + 1);
    const std::string_view word = text.substr(text.rfind(' ') + 1);
    text.remove_suffix(word.size());
    return word;
  }

  Arrhenius rate_of(const double* numbers) const {
    if (std::max(std::abs(numbers[1]), std::abs(numbers[2])) > largest_number) {
      throw error(fmt::format("b or E is beyond {:g}", largest_number));
    }
    return {numbers[0], numbers[1], numbers[2]};
  }

  void convert(Arrhenius& rate, double order) const {
    if (rate.factor == 0) return;
    units_.convert(rate, order);
    if (!std::isnormal(rate.factor)) throw fault("A is out of range in SI units");
  }

  Participant& participant(Count species) {
    const auto found = std::ranges::find(reaction_.participants, species, &Participant::species);
    return found != reaction_.participants.end()
               ? *found
               : reaction_.participants.emplace_back(Participant{species});
  }

  /// There must be `size` of them, or `other_size`; any number if `size` is 0.
  std::vector<double> numbers_of(std::string_view name, std::string_view values, Count size,
                                 Count other_size = 0) const {
    std::vector<double> numbers;
    for (std::string_view word = take_word(values); !word.empty(); word = take_word(values)) {
      const std::optional<double> number =
          parse_fortran(word.substr(0, word.find_last_not_of(',') + 1));
      if (!number) throw error(quote_field(word) + " is not a number");
      numbers.push_back(*number);
    }
    if (size > 0 && numbers.size() != size && (other_size == 0 || numbers.size() != other_size)) {
      throw error(fmt::format("{} takes {}{} between slashes, not {}", quote_field(name), size,
                              other_size > 0 ? fmt::format(" or {} numbers", other_size)
                              : size > 1     ? " numbers"
                                             : " number",
                              numbers.size()));
    }
    return numbers;
  }

  void apply(std::string_view name, std::string_view values) {
    const std::string key = lower_case(name);
    const auto once = [&](bool is_set) {
      if (is_set) throw error(quote_field(name) + " repeats or contradicts an earlier keyword");
    };
    if (abbreviates(name, "duplicate", 3)) {
      is_duplicate_ = true;
    } else if (key == "low" || key == "high") {
      once(reaction_.has_two_limits());
      reaction_.form = key == "low" ? Form::falloff : Form::activated;
      reaction_.low_pressure_rate = rate_of(numbers_of(name, values, 3).data());
      if (key == "high") std::swap(reaction_.rate, reaction_.low_pressure_rate);
    } else if (key == "troe" || key == "sri") {
      once(reaction_.blending != Blending::lindemann);
      set_blending(key == "troe" ? Blending::troe : Blending::sri,
                   numbers_of(name, values, 3, key == "troe" ? 4 : 5));
    } else if (key == "rev") {
      once(reaction_.reverse_rate.has_value());
      reaction_.reverse_rate = rate_of(numbers_of(name, values, 3).data());
    } else if (key == "plog") {
      add_level(numbers_of(name, values, 4));
    } else if (key == "cheb") {
      for (const double number : numbers_of(name, values, 0)) fit_numbers_.push_back(number);
      if (static_cast<double>(fit_numbers_.size()) > 2 + highest_degree * highest_degree)
        check_fit();
    } else if (key == "tcheb" || key == "pcheb") {
      set_range(key == "tcheb" ? reaction_.fit.temperatures : reaction_.fit.pressures,
                numbers_of(name, values, 2), key == "tcheb" ? 1 : atmosphere);
    } else if (key == "ford" || key == "rord") {
      set_order(name, values,
                key == "ford" ? &Participant::forward_order : &Participant::reverse_order);
    } else if (key == "units") {
      units_.read(values, lines_);
    } else if (const std::optional<Count> species = names_.find(name)) {
      set_efficiency(name, *species, numbers_of(name, values, 1)[0]);
    } else {
      throw error(
          quote_field(name) +
          " is not supported: it is not among the SPECIES, nor one of DUPLICATE, LOW, HIGH, "
          "TROE, SRI, REV, PLOG, CHEB, TCHEB, PCHEB, FORD, RORD and UNITS");
    }
  }

  void set_blending(Blending blending, const std::vector<double>& numbers) {
    reaction_.blending = blending;
    if (blending == Blending::sri) reaction_.blend[3] = 1;
    std::ranges::copy(numbers, reaction_.blend.begin());
    const auto& [a, b, c, d, e] = reaction_.blend;
    const bool is_scaled_badly = blending == Blending::sri && (d <= 0 || d > largest_number);
    if (is_scaled_badly || std::max(std::abs(a), std::abs(e)) > largest_number) {
      throw error(
          fmt::format("a weight is beyond {:g}, or SRI's d is not above 0", largest_number));
    }
  }

  void add_level(const std::vector<double>& numbers) {
    if (numbers[0] < 1 / largest_number / largest_number || numbers[0] > largest_number) {
      throw error("PLOG's pressure must be from 1e-24 to 1e12 atm");
    }
    if (++pressure_rates_ > most_pressure_rates) {
      throw error(fmt::format("a reaction has more than {} PLOG rates", most_pressure_rates));
    }
    std::vector<Arrhenius>& rates = levels_[numbers[0]];
    if (numbers[1] != 0) rates.push_back(rate_of(&numbers[1]));
  }

  void set_range(std::array<double, 2>& range, const std::vector<double>& numbers,
                 double unit) const {
    if (numbers[0] < 1 / largest_number || numbers[0] >= numbers[1] ||
        numbers[1] > largest_number) {
      throw error("a range goes from a number above 0 to a higher one");
    }
    range = {numbers[0] * unit, numbers[1] * unit};
  }

  void set_order(std::string_view name, std::string_view values, double Participant::* order) {
    const Count species = equation_.species_named(take_word(values));
    const double value = numbers_of(name, values, 1)[0];
    if (std::abs(value) > largest_coefficient) {
      throw error(fmt::format("an order is beyond {}", largest_coefficient));
    }
    participant(species).*order = value;
  }

  void set_efficiency(std::string_view name, Count species, double value) {
    if (value < 0 || value > largest_number) {
      throw error(fmt::format("the efficiency of {} must be from 0 to {:g}", quote_field(name),
                              largest_number));
    }
    efficiencies_[species] = value;
  }

  void check_fit() const {
    const auto is_degree = [](double x) {
      return x >= 1 && x <= highest_degree && x == std::floor(x);
    };
    if (fit_numbers_.size() < 2 || !is_degree(fit_numbers_[0]) || !is_degree(fit_numbers_[1]) ||
        static_cast<double>(fit_numbers_.size() - 2) != fit_numbers_[0] * fit_numbers_[1] ||
        std::ranges::any_of(fit_numbers_, [](double x) { return std::abs(x) > largest_number; })) {
      throw fault(
          fmt::format("CHEB takes two counts from 1 to {}, and then as many coefficients as "
                      "their product",
                      highest_degree));
    }
  }

  void choose_form() {
    const std::string& third_body = equation_.sides[0].third_body;
    const bool has_fit = !fit_numbers_.empty();
    const int forms = int{reaction_.has_two_limits()} + int{!levels_.empty()} + int{has_fit};
    if (forms > 1) throw fault("LOW, HIGH, PLOG and CHEB do not go together");
    if (forms > 0 && reaction_.reverse_rate) {
      throw fault("REV is not supported with LOW, HIGH, PLOG or CHEB");
    }
    if (reaction_.reverse_rate && !reaction_.is_reversible) {
      throw fault("REV needs a reversible reaction");
    }
    if (forms == 0 && third_body.starts_with('('))
      throw fault("(+M) needs LOW, HIGH, PLOG or CHEB");
    if (reaction_.has_two_limits() && !third_body.starts_with('(')) {
      throw fault("LOW and HIGH need (+M) in the equation");
    }
    if (reaction_.blending != Blending::lindemann && !reaction_.has_two_limits()) {
      throw fault("TROE and SRI need LOW or HIGH");
    }
    if (reaction_.rate.factor * reaction_.low_pressure_rate.factor < 0) {
      throw fault("the limits at low and high pressure differ in sign");
    }
    // With PLOG or CHEB, an M only says that the pressure matters.
    if (forms == 0 && !third_body.empty()) reaction_.form = Form::three_body;
    if (!levels_.empty()) reaction_.form = Form::plog;
    if (has_fit) {
      check_fit();
      reaction_.form = Form::chebyshev;
      reaction_.fit.columns = static_cast<Count>(fit_numbers_[1]);
      reaction_.fit.coefficients.assign(fit_numbers_.begin() + 2, fit_numbers_.end());
    }
    if (!efficiencies_.empty() && (!reaction_.has_third_body() || equation_.sides[0].collider)) {
      throw fault("efficiencies need +M or (+M), and are not supported with PLOG or CHEB");
    }
    if (equation_.sides[0].collider) {
      if (!reaction_.has_two_limits())
        throw fault("PLOG and CHEB for one collider are not supported");
      reaction_.default_efficiency = 0;
      efficiencies_[*equation_.sides[0].collider] = 1;
    }
    for (const auto& [species, value] : efficiencies_)
      reaction_.efficiencies.push_back({species, value});
  }

  const ChemkinLines& lines_;
  const SpeciesNames& names_;
  Units units_;
  Equation equation_;
  Reaction reaction_;
  bool is_duplicate_ = false;
  std::map<Count, double> efficiencies_;
  std::map<double, std::vector<Arrhenius>> levels_;
  Count pressure_rates_ = 0;
  std::vector<double> fit_numbers_;
};

}  // namespace

void read_reactions(ChemkinLines& lines, const SpeciesNames& names, Mechanism& mechanism) {
  Units units;
  std::string_view heading = lines.text();
  take_word(heading);
  units.read(heading, lines);
  lines.advance();

  struct Earlier {
    Count line;
    bool is_duplicate;
  };
  std::map<std::string, Earlier> directions;
  std::optional<ReactionReader> reader;
  const auto finish = [&] {
    if (!reader) return;
    const Reaction& reaction = mechanism.reactions.emplace_back(reader->finish());
    const bool goes_back =
        reaction.reverse_rate ? reaction.reverse_rate->factor != 0 : reaction.is_reversible;
    for (const bool reversed : {false, true}) {
      if (reversed && !goes_back) break;
      const Earlier own{reaction.line, reader->is_duplicate()};
      const Earlier first =
          directions.emplace(reader->equation().identity(reversed), own).first->second;
      if (first.line != own.line && !(first.is_duplicate && own.is_duplicate)) {
        throw InputError(
            lines.path(), own.line,
            fmt::format("repeats the reaction on line {}; mark both as DUPLICATE", first.line));
      }
    }
  };

  for (;; lines.advance()) {
    if (lines.at_end()) {
      mechanism.warnings.push_back(lines.path() + ": REACTIONS has no END, so it may be cut short");
      break;
    }
    if (lines.leave_section()) break;
    std::string text = lines.text();
    while (text.ends_with('&') && text.size() <= 2 * longest_equation) {
      text.back() = ' ';
      lines.advance();
      text += lines.text();
    }
    if (text.find('=') != std::string::npos) {
      finish();
      if (mechanism.reactions.size() == most_reactions) {
        throw lines.error(fmt::format("there are more than {} reactions", most_reactions));
      }
      reader.emplace(lines, names, units, text);
    } else if (reader) {
      reader->read_more(text);
    } else {
      throw lines.error("expected a reaction, with =, <=> or =>");
    }
  }
  finish();
}

}  // namespace shakedown::s3d
