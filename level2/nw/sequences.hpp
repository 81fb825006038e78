#pragma once

#include <string>
#include <vector>

#include "level2/nw/nw.hpp"

namespace shakedown::nw {

struct Substitution {
  std::string letters;        ///< in upper case
  std::vector<Score> scores;  ///< row-major
};

/// Its first 20 letters are the amino acids.
Substitution blosum62();

struct Sequences {
  Substitution matrix;
  std::vector<Letter> first;
  std::vector<Letter> second;
};

/// Takes the first two records of one FASTA file, or the first of each of two. One more file, in
/// any place, may be a matrix in NCBI's format, which replaces BLOSUM62. Throws InputError.
Sequences read_sequences(const std::vector<std::string>& paths);

/// Whether the file begins as FASTA or a matrix would.
bool looks_like_sequences(const std::string& path);

}  // namespace shakedown::nw
