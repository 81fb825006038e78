#include "level2/similarity/similarity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/benchmark/case.hpp"
#include "core/benchmark/time_split.hpp"
#include "level2/similarity/corpus.hpp"

namespace shakedown::similarity {
namespace {

constexpr Count most_words = 2048;
static_assert(2 * most_words * most_documents <= most_entries);

/// Words follow Zipf's law, as each octave of the vocabulary is as likely as any other.
Corpus generate(const Case& test) {
  const Count words = test.count("words");
  const Count vocabulary = test.count("vocabulary");
  const Random lengths = test.random("lengths");
  const Random octaves = test.random("octaves");
  const Random ranks = test.random("words");
  Corpus corpus;
  std::vector<Index> text;
  for (Count document = 0, draw = 0; document < test.count("n"); ++document) {
    text.resize(ceil_div(words, 2) + lengths.below(document, words / 2 * 2 + 1));
    for (Index& word : text) {
      const Count lowest = Count{1} << octaves.below(draw, std::bit_width(vocabulary));
      const Count choices = std::min(lowest, vocabulary + 1 - lowest);
      word = static_cast<Index>(lowest - 1 + ranks.below(draw++, choices));
    }
    std::ranges::sort(text);
    for (Count i = 0; i < text.size(); ++i) {
      if (i == 0 || text[i] != text[i - 1]) {
        corpus.terms.push_back(text[i]);
        corpus.counts.push_back(0);
      }
      ++corpus.counts.back();
    }
    corpus.starts.push_back(static_cast<Index>(corpus.terms.size()));
  }
  return corpus;
}

Count vocabulary_of(const Corpus& corpus) { return Count{std::ranges::max(corpus.terms)} + 1; }

/// What the kernels read: the corpus with its terms renumbered, and the same by term.
struct InvertedIndex {
  Problem problem{};
  Corpus corpus;
  std::vector<Frequency> common_counts;
  std::vector<Index> posting_starts;
  std::vector<Index> postings;

  explicit InvertedIndex(Corpus original) : corpus(std::move(original)) {
    renumber();
    // No array is left empty, as a device need not allocate one.
    common_counts.resize(std::max<Count>(problem.common_terms, 1) * problem.row_length());
    posting_starts.resize(problem.shelves() * problem.listed_terms + 1);
    for_each_listed([&](Count list, Index /*posting*/) { ++posting_starts[list + 1]; });
    std::partial_sum(posting_starts.begin(), posting_starts.end(), posting_starts.begin());
    postings.resize(std::max<Count>(posting_starts.back(), 1));
    std::vector<Index> next = posting_starts;
    for_each_listed([&](Count list, Index posting) { postings[next[list]++] = posting; });
    for (Count i = 0; i < problem.documents; ++i) {
      for (Count e = corpus.starts[i]; e < corpus.starts[i + 1]; ++e) {
        if (corpus.terms[e] >= problem.common_terms) break;
        common_counts[corpus.terms[e] * problem.row_length() + i] = corpus.counts[e];
      }
    }
  }

 private:
  void renumber() {
    constexpr Count common_share = 8;  // a common term is in one of so many documents, or more
    constexpr Count fewest_for_a_row = 8;
    problem.documents = corpus.documents();
    const Count common = std::max(ceil_div(problem.documents, common_share), fewest_for_a_row);
    std::vector<Index> spread(vocabulary_of(corpus));
    for (const Index term : corpus.terms) ++spread[term];
    std::vector<std::uint64_t> keys;
    for (Count term = 0; term < spread.size(); ++term) {
      keys.push_back(std::uint64_t{~spread[term]} << 32U | term);
      if (spread[term] > 1)
        ++(spread[term] >= common ? problem.common_terms : problem.listed_terms);
    }
    std::ranges::sort(keys);
    std::vector<Index> numbers(keys.size());
    for (Index rank = 0; rank < keys.size(); ++rank) numbers[static_cast<Index>(keys[rank])] = rank;
    for (Count i = 0; i < problem.documents; ++i) {
      keys.clear();
      for (Count e = corpus.starts[i]; e < corpus.starts[i + 1]; ++e) {
        keys.push_back(std::uint64_t{numbers[corpus.terms[e]]} << 32U | corpus.counts[e]);
      }
      std::ranges::sort(keys);
      for (Count k = 0; k < keys.size(); ++k) {
        corpus.terms[corpus.starts[i] + k] = static_cast<Index>(keys[k] >> 32U);
        corpus.counts[corpus.starts[i] + k] = static_cast<Frequency>(keys[k]);
      }
    }
  }

  template <typename Visit>
  void for_each_listed(const Visit& visit) const {
    for (Index i = 0; i < problem.documents; ++i) {
      for (Count e = corpus.starts[i]; e < corpus.starts[i + 1]; ++e) {
        const Count listed = corpus.terms[e] - problem.common_terms;  // wraps if it is common
        if (listed >= problem.listed_terms) continue;
        visit(i / shelf_size * problem.listed_terms + listed,
              Index{corpus.counts[e]} << place_bits | i % shelf_size);
      }
    }
  }
};

/// Each score times the lengths of its documents must be a whole number, their dot product, to a
/// few roundings. Those are then checked exactly by Freivalds' method, from the corpus as it was
/// before it was indexed.
void check_scores(const Corpus& corpus, const Random& random, std::span<const double> scores) {
  constexpr double tolerance = 32 * unit_roundoff<double>;
  const Count n = corpus.documents();
  std::vector<double> lengths(n);
  std::vector<std::uint64_t> weights(n);
  std::vector<std::uint64_t> checksums(n);
  std::vector<std::uint64_t> later(vocabulary_of(corpus));  // weighted counts, by term
  for (Count i = n; i-- > 0;) {
    weights[i] = random.bits(i) | 1U;
    for (Count e = corpus.starts[i]; e < corpus.starts[i + 1]; ++e) {
      const Count count = corpus.counts[e];
      lengths[i] += static_cast<double>(count * count);
      checksums[i] += count * later[corpus.terms[e]];
      later[corpus.terms[e]] += count * weights[i];
    }
    lengths[i] = std::sqrt(lengths[i]);
  }
  const auto check_row = [&](Count i) {
    const double* score = &scores[scores.size() - (n - i) * (n - i - 1) / 2];
    std::uint64_t checksum = 0;
    for (Count j = i + 1; j < n; ++j, ++score) {
      const double dot = *score * lengths[i] * lengths[j];
      const double whole = std::rint(dot);
      const bool is_possible = *score >= 0 && *score <= 1 + tolerance && (whole > 0 || *score == 0);
      if (!is_possible || !matches(dot, {whole, tolerance * whole})) {
        throw WrongResult(fmt::format(
            "the score of documents {} and {} is {}, which no whole counts give", i, j, *score));
      }
      checksum += static_cast<std::uint64_t>(whole) * weights[j];
    }
    if (checksum != checksums[i]) {
      throw WrongResult(fmt::format("a score of document {} with a later one is wrong", i));
    }
  };
  // A long row goes with a short one.
  cpu::parallel_for(n - 1, [&](cpu::Range turns) {
    for (Count turn = turns.begin; turn < turns.end; ++turn) {
      check_row(turn % 2 == 0 ? turn / 2 : n - 2 - turn / 2);
    }
  });
}

void run_similarity(Case& test) {
  const Corpus corpus = test.files().empty() ? generate(test) : read_corpus(test.files());
  if (!corpus.caveat.empty()) test.add_caveat(corpus.caveat);
  const InvertedIndex index(corpus);
  const Problem& problem = index.problem;
  const Shape rows{index.common_counts.size() / problem.row_length(), problem.row_length()};
  const In in{
      test.upload("starts", index.corpus.starts),
      test.upload("terms", index.corpus.terms),
      test.upload("counts", index.corpus.counts),
      test.input<Frequency>("common_counts", rows, [&](Count i) { return index.common_counts[i]; }),
      test.upload("posting_starts", index.posting_starts),
      test.upload("postings", index.postings)};
  const auto scores = test.output<double>("scores", problem.pairs());
  const auto score_pairs = test.kernel<ScorePairs>(problem);

  const Timing time = test.time([&](Stream& stream) { score_pairs(in, scores, stream); });

  test.verify(scores, [&](std::span<const double> found) {
    check_scores(corpus, test.random("checksum"), found);
  });
  test.report_rate("rate", static_cast<double>(problem.pairs()) / 1e9, time);
}

constexpr Count medium = 8192;
constexpr Count on_a_gpu = 16384;

const Registration registration{{
    .name = "level2.similarity",
    .summary = "The cosine similarity of every two documents (MapReduce)",
    .parameters =
        {count("n", "Documents",
               {.tiny = 12,
                .small = 1024,
                .medium = medium,
                .large = 32768,
                .automatic = [](const Model& model,
                                const Params&) { return model.gpu ? on_a_gpu : medium; },
                .least = 2,
                .most = most_documents}),
         count("words", "The mean length of a document",
               {.tiny = 16, .small = 256, .medium = 256, .large = 256, .most = most_words}),
         count("vocabulary", "The terms that words are drawn from",
               {.tiny = 63, .small = 32767, .medium = 32767, .large = 32767, .most = most_terms})},
    .metrics = with_time_split({rate_metric("Gpair/s", "n (n - 1) / 2 / time")}),
    .input = Input{.help = "Several texts; one with a document on each line; or a table of term "
                           "counts with a document in each row, as text, CSV or Matrix Market",
                   .files = 0,
                   .replaces = {"n", "words", "vocabulary"},
                   .recognises = looks_like_text,
                   .check = [](const std::vector<std::string>& paths) { read_corpus(paths); }},
    .counts_transfers = true,
    .run = run_similarity,
}};

}  // namespace
}  // namespace shakedown::similarity
