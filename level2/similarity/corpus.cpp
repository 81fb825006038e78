#include "level2/similarity/corpus.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "core/io/line_reader.hpp"
#include "core/io/matrix_market.hpp"
#include "level2/whole_table.hpp"

namespace shakedown::similarity {
namespace {

constexpr Count most_squares = std::numeric_limits<Sum>::max();
constexpr Count most_count = std::numeric_limits<Frequency>::max();
constexpr TableLimits table_limits{.rows = most_documents,
                                   .columns = most_terms,
                                   .numbers = Count{1} << 26U,
                                   .magnitude = most_count};

/// Gathers documents, and holds them to the limits. `place` is the file and line for a message.
class Collector {
 public:
  std::string place;

  void add(Count term, Count times) {
    if (times == 0) return;
    if (term >= most_terms) refuse(most_terms, "different terms");
    Count& count = counts_[static_cast<Index>(term)];
    squares_ += times * (2 * count + times);
    count += times;
    if (squares_ > most_squares) refuse(most_squares, "for the sum of a document's squared counts");
  }

  bool has_terms() const { return !counts_.empty(); }

  void end_document() {
    if (corpus_.documents() == most_documents) refuse(most_documents, "documents");
    if (corpus_.terms.size() + counts_.size() > most_entries) refuse(most_entries, "counts");
    for (const auto& [term, count] : counts_) {
      corpus_.terms.push_back(term);
      corpus_.counts.push_back(static_cast<Frequency>(count));
    }
    corpus_.starts.push_back(static_cast<Index>(corpus_.terms.size()));
    counts_.clear();
    squares_ = 0;
  }

  Corpus finish() && {
    if (corpus_.documents() < 2) {
      throw InputError(place, "a pair needs two documents; put one on each line");
    }
    if (corpus_.terms.empty()) throw InputError(place, "no document has any term");
    return std::move(corpus_);
  }

 private:
  [[noreturn]] void refuse(Count limit, const char* what) const {
    throw InputError(place, fmt::format("this passes the limit of {} {}", limit, what));
  }

  Corpus corpus_;
  std::map<Index, Count> counts_;
  Count squares_ = 0;
};

/// The bytes of the separator that `text` begins with; 0 for part of a word. Besides ASCII's, it
/// knows the no-break space, guillemets, and Unicode's general punctuation, which word processors
/// put in place of quotes and dashes.
Count separator_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) {
    const bool is_letter = (first >= 'a' && first <= 'z') || (first >= '0' && first <= '9');
    return is_letter ? 0 : 1;
  }
  if (text.starts_with("\u00A0") || text.starts_with("\u00AB") || text.starts_with("\u00BB")) {
    return 2;
  }
  return text.starts_with("\xE2\x80") ? std::min<Count>(3, text.size()) : 0;
}

Corpus read_texts(const std::vector<std::string>& paths) {
  Collector collector;
  std::unordered_map<std::string, Count> vocabulary;
  for (const std::string& path : paths) {
    LineReader lines(path);
    collector.place = path;
    while (const auto line = lines.next()) {
      collector.place = fmt::format("{}:{}", path, lines.line_number());
      const std::string text = lower_case(*line);
      for (std::string_view rest = text; !rest.empty();) {
        Count length = 0;
        while (length < rest.size() && separator_length(rest.substr(length)) == 0) ++length;
        if (length > 0) {
          const std::string word(rest.substr(0, length));
          collector.add(vocabulary.try_emplace(word, vocabulary.size()).first->second, 1);
        }
        rest.remove_prefix(length > 0 ? length : separator_length(rest));
      }
      if (paths.size() == 1 && collector.has_terms()) collector.end_document();
    }
    if (paths.size() > 1) collector.end_document();
  }
  return std::move(collector).finish();
}

Corpus read_table(const std::string& path) {
  const auto [table, had_ids] = read_whole_table(path, table_limits, 0);
  Collector collector;
  for (Count row = 0; row < table.rows; ++row) {
    collector.place = fmt::format("{}:{}", path, table.lines[row]);
    for (Count term = 0; term < table.columns; ++term) {
      collector.add(term, static_cast<Count>(table.at(row, term)));
    }
    collector.end_document();
  }
  Corpus corpus = std::move(collector).finish();
  if (had_ids) corpus.caveat = ids_caveat;
  return corpus;
}

Corpus read_sparse_table(const std::string& path) {
  const SparseMatrix matrix = read_matrix_market(path);
  Collector collector;
  collector.place = path;
  auto entry = matrix.entries.begin();
  for (Count row = 0; row < matrix.rows; ++row) {
    for (; entry != matrix.entries.end() && entry->row == row; ++entry) {
      const double count = entry->value;
      if (!(count >= 0 && count <= most_count) || count != std::floor(count)) {
        throw InputError(
            path, fmt::format("row {}, column {}: {} is not a whole number from 0 to {}", row + 1,
                              entry->column + 1, count, most_count));
      }
      collector.add(entry->column, static_cast<Count>(count));
    }
    collector.end_document();
  }
  return std::move(collector).finish();
}

/// By its first lines, of which titles and comments may be most. A faulty table must not pass for a
/// text, so a row need only be mostly numbers.
bool is_table(const std::string& path) {
  constexpr Count sampled_lines = 64;
  LineReader lines(path);
  Count seen = 0;
  Count rows = 0;
  for (auto line = lines.next(); line && seen < sampled_lines; line = lines.next()) {
    if (trim(*line).starts_with('#')) continue;
    std::string text(*line);
    std::ranges::replace(text, '|', ' ');
    std::string_view rest = text;
    Count numbers = 0;
    Count words = 0;
    for (auto field = take_field(rest); !field.empty(); field = take_field(rest)) {
      ++(parse_number(field) ? numbers : words);
    }
    if (numbers + words > 0) ++seen;
    if (numbers > words || (numbers == words && numbers > 1)) ++rows;
  }
  return rows > 0 && 4 * rows >= seen;
}

}  // namespace

Corpus read_corpus(const std::vector<std::string>& paths) {
  if (paths.size() > 1) return read_texts(paths);
  if (looks_like_matrix_market(paths.at(0))) return read_sparse_table(paths[0]);
  return is_table(paths[0]) ? read_table(paths[0]) : read_texts(paths);
}

bool looks_like_text(const std::string& path) {
  const std::string name = lower_case(path);
  try {
    return (name.ends_with(".txt") || name.ends_with(".txt.gz")) && !is_table(path) &&
           !LineReader(path).next().value_or(">").starts_with('>');
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace shakedown::similarity
