#pragma once

#include <map>
#include <string_view>

#include "core/io/line_reader.hpp"
#include "level2/s3d/mechanism.hpp"

// What the two halves of the CHEMKIN reader share.
namespace shakedown::s3d {

inline constexpr Count most_species = 20'000;
inline constexpr Count most_reactions = 200'000;
/// Of any number but a pre-exponential factor and the temperatures of a falloff.
inline constexpr double largest_number = 1e12;

/// The lines that hold more than a comment, without it and their trailing blanks.
class ChemkinLines {
 public:
  explicit ChemkinLines(const std::string& path) : reader_(path) { advance(); }

  bool at_end() const { return text_.empty(); }
  const std::string& text() const { return text_; }
  void advance();
  /// If the line ends a section, or begins another. The next line follows an END.
  bool leave_section();

  const std::string& path() const { return reader_.path(); }
  Count number() const { return reader_.line_number(); }
  InputError error(const std::string& cause) const { return reader_.error(cause); }

 private:
  LineReader reader_;
  std::string text_;
};

/// Finds a species by its name as declared or, if that leaves only one, in any case.
class SpeciesNames {
 public:
  /// False if it is there already.
  bool add(const std::string& name);
  std::optional<Count> find(std::string_view name) const;

 private:
  std::map<std::string, Count, std::less<>> exact_;
  std::map<std::string, std::optional<Count>> in_lower_case_;
};

/// Takes the first word off `text`; empty if there is none. Commas belong to names.
std::string_view take_word(std::string_view& text);

/// Whether `word` is `keyword`, which is in lower case, or at least `least` of its first letters.
bool abbreviates(std::string_view word, std::string_view keyword, Count least);

/// A finite number as Fortran reads it, which includes "1.5+13" and "1.5E 13".
std::optional<double> parse_fortran(std::string_view field);

/// From the line that begins with REACTIONS to the end of that section.
void read_reactions(ChemkinLines& lines, const SpeciesNames& names, Mechanism& mechanism);

}  // namespace shakedown::s3d
