#pragma once

#include <string>
#include <vector>

#include "level2/similarity/similarity.hpp"

namespace shakedown::similarity {

inline constexpr Count most_documents = Count{1} << 16U;
inline constexpr Count most_terms = Count{1} << 22U;
inline constexpr Count most_entries = Count{1} << 28U;

/// The term counts of documents, as compressed sparse rows with no zeros.
struct Corpus {
  std::vector<Index> starts{0};
  std::vector<Index> terms;
  std::vector<Frequency> counts;
  std::string caveat;  ///< on how a file was understood

  Count documents() const { return starts.size() - 1; }
};

/// One file is a table with a document's counts in each row, as text, CSV or Matrix Market, or else
/// a text with a document on each line. Several files are a text each. Throws InputError.
Corpus read_corpus(const std::vector<std::string>& paths);

/// Whether the file is named as a text, and is not a table or FASTA.
bool looks_like_text(const std::string& path);

}  // namespace shakedown::similarity
