#include "level2/nw/sequences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "core/io/line_reader.hpp"

namespace shakedown::nw {
namespace {

constexpr std::string_view blosum62_letters = "ARNDCQEGHILKMFPSTWYVBZX*";
/// Henikoff and Henikoff's scores as NCBI publishes them, up to the diagonal.
// clang-format off
constexpr auto blosum62_triangle = std::to_array<Score>({
       4,
      -1,  5,
      -2,  0,  6,
      -2, -2,  1,  6,
       0, -3, -3, -3,  9,
      -1,  1,  0,  0, -3,  5,
      -1,  0,  0,  2, -4,  2,  5,
       0, -2,  0, -1, -3, -2, -2,  6,
      -2,  0,  1, -1, -3,  0,  0, -2,  8,
      -1, -3, -3, -3, -1, -3, -3, -4, -3,  4,
      -1, -2, -3, -4, -1, -2, -3, -4, -3,  2,  4,
      -1,  2,  0, -1, -3,  1,  1, -2, -1, -3, -2,  5,
      -1, -1, -2, -3, -1,  0, -2, -3, -2,  1,  2, -1,  5,
      -2, -3, -3, -3, -2, -3, -3, -3, -1,  0,  0, -3,  0,  6,
      -1, -2, -2, -1, -3, -1, -1, -2, -2, -3, -3, -1, -2, -4,  7,
       1, -1,  1,  0, -1,  0,  0,  0, -1, -2, -2,  0, -1, -2, -1,  4,
       0, -1,  0, -1, -1, -1, -1, -2, -2, -1, -1, -1, -1, -2, -1,  1,  5,
      -3, -3, -4, -4, -2, -2, -3, -2, -2, -3, -2, -3, -1,  1, -4, -3, -2, 11,
      -2, -2, -2, -3, -2, -1, -2, -3,  2, -1, -1, -2, -1,  3, -3, -2, -2,  2,  7,
       0, -3, -3, -3, -1, -2, -2, -3, -3,  3,  1, -2,  1, -1, -2, -2,  0, -3, -1,  4,
      -2, -1,  3,  4, -3,  0,  1, -1,  0, -3, -4,  0, -3, -3, -2,  0, -1, -4, -3, -3,  4,
      -1,  0,  0,  1, -3,  3,  4, -2,  0, -3, -3,  1, -1, -3, -1,  0, -1, -3, -2, -2,  1,  4,
       0, -1, -1, -1, -2, -1, -1, -1, -1, -1, -1, -1, -1, -1, -2,  0,  0, -2, -1, -1, -1, -1, -1,
      -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4,  1,
});
// clang-format on

constexpr Count most_title_lines = 16;

char upper_case(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }
bool is_residue(char c) { return (upper_case(c) >= 'A' && upper_case(c) <= 'Z') || c == '*'; }
bool is_residue(std::string_view field) { return field.size() == 1 && is_residue(field[0]); }

/// The letters of a line that names a matrix's columns; none for any other line.
std::string column_letters(std::string_view line) {
  std::string letters;
  for (auto field = take_field(line); !field.empty(); field = take_field(line)) {
    if (field == "\"\"") continue;  // the corner, in CSV
    if (!is_residue(field)) return {};
    letters += upper_case(field[0]);
  }
  return letters.size() > 1 ? letters : "";
}

/// A file of either kind, read as far as the line that tells which.
class SequenceFile {
 public:
  explicit SequenceFile(const std::string& path) : lines_(path) {
    for (Count titles = 0; titles <= most_title_lines && advance(); ++titles) {
      if (line_.starts_with('>')) return;
      columns_ = column_letters(line_);
      if (is_matrix()) return;
    }
    throw lines_.error(
        "found neither a FASTA record, which begins with a line such as '>name', nor the line of "
        "letters that heads a substitution matrix");
  }

  bool is_matrix() const { return !columns_.empty(); }

  Substitution read_matrix() {
    const Count size = columns_.size();
    for (Count i = 0; i < size; ++i) {
      if (columns_.find(columns_[i]) < i) {
        throw lines_.error(fmt::format("two columns are named {}", columns_[i]));
      }
    }
    Substitution matrix{columns_, std::vector<Score>(size * size)};
    std::string missing = columns_;
    while (advance()) {
      std::string_view rest = line_;
      const std::string_view name = take_field(rest);
      if (name.empty()) continue;
      if (missing.empty()) throw lines_.error("there is more after the matrix's last row");
      // Rows with no names are in the order of the columns.
      const bool is_named = !parse_number(name);
      const char letter = is_named ? upper_case(name[0]) : missing[0];
      if (is_named && (name.size() > 1 || missing.find(letter) == missing.npos)) {
        throw lines_.error(fmt::format("{} is none of the rows that are still to come: {}",
                                       quote_field(name), missing));
      }
      std::erase(missing, letter);
      read_row(is_named ? rest : line_, &matrix.scores[columns_.find(letter) * size]);
    }
    if (!missing.empty()) throw lines_.error("the matrix has no rows for " + missing);
    return matrix;
  }

  std::vector<Letter> read_record(const std::string& letters) {
    if (line_.empty()) {
      throw lines_.error("there is only one sequence; add a second, or give another FASTA file");
    }
    const Count heading = lines_.line_number();
    std::vector<Letter> sequence;
    while (advance() && !line_.starts_with('>')) {
      for (const char c : line_) {
        // Positions, as in GenBank's layout, and the gaps of an earlier alignment.
        if ((c >= '0' && c <= '9') || c == ' ' || c == '\t' || c == '-' || c == '.') continue;
        sequence.push_back(letter_of(c, letters));
      }
      if (sequence.size() > longest_sequence) {
        throw lines_.error(
            fmt::format("the sequence passes the limit of {} letters", longest_sequence));
      }
    }
    if (sequence.empty()) throw InputError(lines_.path(), heading, "this record has no sequence");
    return sequence;
  }

 private:
  /// To the next line that is neither blank nor a comment. At the end, the line is empty.
  bool advance() {
    while (const auto line = lines_.next()) {
      line_ = trim(*line);
      if (line_.empty() || line_.starts_with('#')) continue;
      // Pearson's comments begin as the heading of a matrix with semicolons does.
      if (!line_.starts_with(';') || is_heading_with_semicolons()) return true;
    }
    line_ = {};
    return false;
  }

  bool is_heading_with_semicolons() const {
    return line_.rfind(';') > 0 && !column_letters(line_).empty();
  }

  void read_row(std::string_view text, Score* row) const {
    Count found = 0;
    for (auto field = take_field(text); !field.empty(); field = take_field(text), ++found) {
      const auto score = parse_number(field);
      if (!score || !(std::abs(*score) <= largest_score) || *score != std::floor(*score)) {
        throw lines_.error(fmt::format("{0} is not a whole number from -{1} to {1}",
                                       quote_field(field), largest_score));
      }
      if (found < columns_.size()) row[found] = static_cast<Score>(*score);
    }
    if (found != columns_.size()) {
      throw lines_.error(fmt::format("this row has {} scores, but the matrix has {} columns", found,
                                     columns_.size()));
    }
  }

  /// A letter that the matrix lacks, such as selenocysteine's U, is the unknown residue X.
  Letter letter_of(char c, const std::string& letters) const {
    if (c == '>') throw lines_.error("a '>' must begin its line; is a line break missing?");
    if (!is_residue(c)) throw lines_.error(quote_field({&c, 1}) + " is not a letter of a sequence");
    Count place = letters.find(upper_case(c));
    if (place == letters.npos) place = letters.find('X');
    if (place == letters.npos) {
      throw lines_.error(fmt::format("the matrix has neither {} nor X, only {}", c, letters));
    }
    return static_cast<Letter>(place);
  }

  LineReader lines_;
  std::string_view line_;
  std::string columns_;
};

}  // namespace

Substitution blosum62() {
  Substitution matrix{std::string(blosum62_letters), {}};
  for (Count i = 0; i < blosum62_letters.size(); ++i) {
    for (Count j = 0; j < blosum62_letters.size(); ++j) {
      const Count row = std::max(i, j);
      matrix.scores.push_back(blosum62_triangle[row * (row + 1) / 2 + std::min(i, j)]);
    }
  }
  return matrix;
}

Sequences read_sequences(const std::vector<std::string>& paths) {
  Sequences read{.matrix = blosum62()};
  bool has_matrix = false;
  std::vector<std::string> fasta;
  for (const std::string& path : paths) {
    SequenceFile file(path);
    if (!file.is_matrix()) {
      if (fasta.size() == 2) throw InputError(path, "is a third FASTA file; nw aligns two");
      fasta.push_back(path);
    } else if (std::exchange(has_matrix, true)) {
      throw InputError(path, "is a second substitution matrix; nw takes one, and two sequences");
    } else {
      read.matrix = file.read_matrix();
    }
  }
  if (fasta.empty()) throw InputError(paths.at(0), "is a substitution matrix; give FASTA as well");
  SequenceFile file(fasta[0]);
  read.first = file.read_record(read.matrix.letters);
  if (fasta.size() == 2) file = SequenceFile(fasta[1]);
  read.second = file.read_record(read.matrix.letters);
  return read;
}

bool looks_like_sequences(const std::string& path) {
  try {
    SequenceFile file(path);
    if (file.is_matrix()) file.read_matrix();  // a table may well have columns named x and y
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace shakedown::nw
