// The sections of CHEMKIN's files, and the thermodynamic data.
#include "level2/s3d/chemkin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"

namespace shakedown::s3d {
namespace {

constexpr Count most_titles = 16;
constexpr Count most_entries = 200'000;
constexpr Count entry_columns = 80;
constexpr Count longest_line = 64 * kibibyte;

enum class Section { none, elements, species, thermo, transport, reactions };

std::string_view first_word(std::string_view text) { return take_word(text); }

bool is_end(std::string_view word) {
  return abbreviates(word, "end", 3) || abbreviates(word, "endofdata", 9);
}

Section section_of(std::string_view word) {
  if (abbreviates(word, "elements", 4)) return Section::elements;
  if (abbreviates(word, "species", 4)) return Section::species;
  if (abbreviates(word, "thermo", 4)) return Section::thermo;
  if (abbreviates(word, "transport", 4)) return Section::transport;
  return abbreviates(word, "reactions", 4) ? Section::reactions : Section::none;
}

/// Numbers that blanks separate, or only their signs. Empty if anything else is there.
std::vector<double> free_numbers(std::string_view text) {
  std::vector<double> numbers;
  for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
    while (!word.empty()) {
      Count size = 1;
      const auto begins_number = [&](Count at) {
        return (word[at] == '-' || word[at] == '+') && std::isalpha(word[at - 1] & 0x7F) == 0;
      };
      while (size < word.size() && !begins_number(size)) ++size;
      const std::optional<double> number = parse_fortran(word.substr(0, size));
      if (!number) return {};
      numbers.push_back(*number);
      word.remove_prefix(size);
    }
  }
  return numbers;
}

/// The numbers of line 2, 3 or 4 of an entry: in columns of 15 or, if those have been lost, free.
std::vector<double> coefficients_of(std::string_view text) {
  constexpr Count width = 15;
  std::vector<double> numbers;
  for (Count first = 0; numbers.size() < 5 && first + width <= text.size(); first += width) {
    const std::optional<double> number = parse_fortran(trim(text.substr(first, width)));
    if (!number) break;
    numbers.push_back(*number);
  }
  const std::string_view rest = trim(text.substr(numbers.size() * width));
  if (numbers.size() == 5 || (numbers.size() == 4 && (rest.empty() || rest == "4"))) return numbers;
  const bool is_numbered =
      text.size() > 2 && text[text.size() - 2] == ' ' && text.back() >= '2' && text.back() <= '4';
  return free_numbers(text.substr(0, text.size() - (is_numbered ? 1 : 0)));
}

/// From the first line of an entry; 0 if it leaves that to the section.
std::optional<double> middle_temperature_of(std::string_view text) {
  constexpr Count low_column = 45;
  constexpr Count width = 10;
  const auto field = [&](Count index) {
    return trim(text.substr(std::min(low_column + index * width, text.size()), width));
  };
  if (parse_fortran(field(0)) && parse_fortran(field(1)) &&
      std::isalpha(text[low_column - 1] & 0x7F) != 0) {
    // A fifth element may follow it closely.
    const std::string_view middle = field(2);
    if (middle.empty()) return 0;
    double value = 0;
    if (std::from_chars(middle.begin(), middle.end(), value).ec != std::errc{}) return std::nullopt;
    return value;
  }
  // The columns have been lost. The temperatures are the last numbers but for the line's own.
  std::vector<double> last;
  take_word(text);
  for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
    const std::optional<double> number = parse_fortran(word);
    if (number) last.push_back(*number);
    if (!number) last.clear();
  }
  if (!last.empty() && last.back() == 1) last.pop_back();
  if (last.size() == 2 && last[0] < last[1]) return 0;
  if (last.size() == 3 && last[0] <= last[2] && last[2] <= last[1]) return last[2];
  return std::nullopt;
}

/// A database holds many that nobody asks for, so an entry's fault counts only when it is used.
struct Entry {
  Species species;
  std::optional<InputError> fault;
};

class Database {
 public:
  /// From the line after THERMO to the end of that section. A name's first entry holds.
  void read(ChemkinLines& lines) {
    double usual_middle = 1000;
    if (const std::vector<double> range = free_numbers(lines.text()); range.size() == 3) {
      usual_middle = range[1];
      lines.advance();
    }
    while (!lines.at_end() && !lines.leave_section()) {
      if (entries_.size() == most_entries) {
        throw lines.error(
            fmt::format("there are more than {} thermodynamic entries", most_entries));
      }
      Entry entry = read_entry(lines, usual_middle);
      if (names_.add(entry.species.name)) entries_.push_back(std::move(entry));
    }
  }

  bool is_empty() const { return entries_.empty(); }

  const Entry* find(const std::string& name) const {
    const std::optional<Count> index = names_.find(name);
    return index ? &entries_[*index] : nullptr;
  }

 private:
  static Entry read_entry(ChemkinLines& lines, double usual_middle) {
    // A name of 18 letters runs into the note after it.
    constexpr Count name_columns = 18;
    constexpr Count note_end = 24;
    std::string_view name = first_word(lines.text());
    if (name.size() > note_end) name = name.substr(0, name_columns);
    Entry entry{{std::string(name)}};
    const auto fail = [&](const std::string& cause) {
      if (!entry.fault) entry.fault = lines.error(quote_field(entry.species.name) + ": " + cause);
    };
    const std::optional<double> middle = middle_temperature_of(lines.text());
    if (!middle || !(*middle >= 0 && *middle <= largest_number)) {
      fail("its low, high and middle temperatures belong in columns 46 to 73");
    } else {
      entry.species.middle_temperature = *middle > 0 ? *middle : usual_middle;
    }
    while (lines.text().ends_with('&')) lines.advance();  // more elements follow
    lines.advance();

    std::vector<double> all;
    for (const Count size : {5, 5, 4}) {
      const std::vector<double> numbers = coefficients_of(lines.text());
      if (numbers.size() < size || numbers.size() > 5) {
        fail(abbreviates(first_word(lines.text()), "temp", 4)
                 ? "TEMP, for more than two ranges of temperature, is not supported"
                 : fmt::format("expected {} coefficients of a NASA polynomial in columns of 15",
                               size));
        return entry;
      }
      all.insert(all.end(), numbers.begin(), numbers.begin() + static_cast<std::ptrdiff_t>(size));
      if (std::ranges::any_of(all, [](double x) { return std::abs(x) > largest_number; })) {
        fail(fmt::format("a coefficient is beyond {:g}", largest_number));
      }
      lines.advance();
    }
    std::copy_n(all.begin(), entry.species.high.size(), entry.species.high.begin());
    std::copy_n(&all[entry.species.high.size()], entry.species.low.size(),
                entry.species.low.begin());
    return entry;
  }

  SpeciesNames names_;
  std::vector<Entry> entries_;
};

/// Whether a file of thermodynamic data begins here, with no THERMO.
bool begins_bare_data(const std::string& text) {
  const std::vector<double> range = free_numbers(text);
  if (range.size() == 3) return range[0] >= 10 && range[0] < range[1] && range[1] < range[2];
  return text.size() == entry_columns && text.back() == '1' && middle_temperature_of(text);
}

/// Leaves the lines at the first section. False if there is none.
bool skip_titles(ChemkinLines& lines) {
  for (Count skipped = 0; skipped <= most_titles && !lines.at_end(); ++skipped, lines.advance()) {
    const Section section = section_of(first_word(lines.text()));
    // No file begins with its reactions, but a title may begin with the word.
    if (section != Section::none && section != Section::reactions) return true;
    if (begins_bare_data(lines.text())) return true;
  }
  return false;
}

/// What one file holds.
struct File {
  std::string path;
  Mechanism mechanism;
  SpeciesNames names;
  std::vector<Count> species_lines;
  Database database;

  void read() {
    ChemkinLines lines(path);
    if (!skip_titles(lines)) {
      throw lines.error("expected ELEMENTS, SPECIES or THERMO, as CHEMKIN's files begin");
    }
    if (begins_bare_data(lines.text())) database.read(lines);
    while (!lines.at_end()) {
      if (is_end(first_word(lines.text()))) {
        lines.advance();
        continue;
      }
      const Section section = section_of(first_word(lines.text()));
      if (section == Section::none) return stop_at_stray_text(lines);
      if (section == Section::elements || section == Section::species) read_names(lines, section);
      if (section == Section::reactions) read_reactions(lines, names, mechanism);
      if (section == Section::thermo) {
        if (lower_case(lines.text()).find("nasa9") != std::string::npos) {
          throw lines.error("NASA9 polynomials are not supported, only those of 7 coefficients");
        }
        lines.advance();
        database.read(lines);
      }
      if (section == Section::transport) {
        lines.advance();
        while (!lines.at_end() && !lines.leave_section()) lines.advance();
      }
    }
  }

  void stop_at_stray_text(const ChemkinLines& lines) {
    if (mechanism.species.empty() && !database.is_empty()) return;
    const std::string word = quote_field(first_word(lines.text()));
    if (mechanism.reactions.empty()) {
      throw lines.error(
          word + " is not supported; expected ELEMENTS, SPECIES, THERMO, TRANSPORT or REACTIONS");
    }
    mechanism.warnings.push_back(fmt::format("{}:{}: from {} on, what follows END was not read",
                                             path, lines.number(), word));
  }

  /// Elements have no part in the rates, and are skipped.
  void read_names(ChemkinLines& lines, Section section) {
    for (bool is_first = true; !lines.at_end(); lines.advance(), is_first = false) {
      if (!is_first && lines.leave_section()) return;
      std::string_view rest = lines.text();
      if (is_first) take_word(rest);
      for (std::string_view word = take_word(rest); !word.empty(); word = take_word(rest)) {
        if (is_end(word)) return lines.advance();
        if (section == Section::species) add_species(lines, std::string(word));
      }
    }
  }

  void add_species(const ChemkinLines& lines, const std::string& name) {
    if (!names.add(name)) return;
    if (mechanism.species.size() == most_species) {
      throw lines.error(fmt::format("there are more than {} species", most_species));
    }
    mechanism.species.push_back({name});
    species_lines.push_back(lines.number());
  }
};

}  // namespace

void ChemkinLines::advance() {
  text_.clear();
  while (const std::optional<std::string_view> line = reader_.next()) {
    text_ = line->substr(0, line->find('!'));
    std::ranges::replace(text_, '\t', ' ');
    // DOS ended a file with ^Z.
    text_.erase(text_.find_last_not_of(" \f\x1A") + 1);
    if (text_.size() > longest_line)
      throw error("the line is longer than " + format_bytes(longest_line));
    if (!text_.empty() && !first_word(text_).starts_with('#')) return;
    text_.clear();
  }
}

bool ChemkinLines::leave_section() {
  const std::string_view word = first_word(text_);
  if (!is_end(word)) return section_of(word) != Section::none;
  advance();
  return true;
}

bool SpeciesNames::add(const std::string& name) {
  const Count index = exact_.size();
  if (!exact_.emplace(name, index).second) return false;
  const auto [place, is_new] = in_lower_case_.emplace(lower_case(name), index);
  if (!is_new) place->second.reset();
  return true;
}

std::optional<Count> SpeciesNames::find(std::string_view name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  const auto found = in_lower_case_.find(lower_case(name));
  return found == in_lower_case_.end() ? std::nullopt : found->second;
}

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(word.size());
  return word;
}

bool abbreviates(std::string_view word, std::string_view keyword, Count least) {
  return word.size() >= least && word.size() <= keyword.size() &&
         keyword.starts_with(lower_case(word));
}

std::optional<double> parse_fortran(std::string_view field) {
  std::optional<double> number = parse_number(field);
  const Count sign = field.find_last_of("+- ");
  if (!number && sign != std::string_view::npos && sign > 0) {
    const bool has_letter = std::isalpha(field[sign - 1] & 0x7F) != 0;
    std::string mended(field);
    if (has_letter && field[sign] == ' ') mended[sign] = '+';
    if (!has_letter) mended.insert(sign, "e");
    number = parse_number(mended);
  }
  return number && std::isfinite(*number) ? number : std::nullopt;
}

Mechanism read_chemkin(const std::vector<std::string>& paths) {
  std::vector<File> files;
  for (const std::string& path : paths) {
    files.push_back({path});
    files.back().read();
    if (files.size() == 1 || files.back().mechanism.species.empty()) continue;
    if (!files.front().mechanism.species.empty()) {
      throw InputError(path, "is a second mechanism, after " + files.front().path +
                                 "; give one, and its thermodynamic data");
    }
    // The mechanism comes first, as its own data go before those of the other files.
    std::rotate(files.begin(), files.end() - 1, files.end());
  }
  File& main = files.front();
  if (main.mechanism.species.empty()) {
    throw InputError(main.path, "has no SPECIES; give the mechanism too, with another --input");
  }
  if (main.mechanism.reactions.empty()) throw InputError(main.path, "has no REACTIONS");
  for (Count i = 0; i < main.mechanism.species.size(); ++i) {
    Species& species = main.mechanism.species[i];
    const Entry* entry = nullptr;
    for (const File& file : files) {
      if (entry == nullptr) entry = file.database.find(species.name);
    }
    if (entry == nullptr) {
      throw InputError(main.path, main.species_lines[i],
                       quote_field(species.name) + " has no thermodynamic data" +
                           (files.size() == 1 ? "; give their file with another --input" : ""));
    }
    if (entry->fault) throw InputError(*entry->fault);
    species = entry->species;
  }
  return std::move(main.mechanism);
}

bool looks_like_chemkin(const std::string& path) {
  try {
    ChemkinLines lines(path);
    if (!skip_titles(lines)) return false;
    // A table may begin with "species" or three numbers, but has no END and no numbered lines.
    constexpr Count sampled = 4000;
    for (Count i = 0; i < sampled && !lines.at_end(); ++i, lines.advance()) {
      const std::string& text = lines.text();
      if (is_end(std::string_view(text).substr(text.rfind(' ') + 1))) return true;
      if (section_of(first_word(text)) == Section::reactions) return true;
      if (text.size() == entry_columns && text.ends_with("  4")) return true;
    }
    return false;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace shakedown::s3d
