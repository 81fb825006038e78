#include "level2/nw/nw.hpp"

#include <algorithm>

#include "core/benchmark/case.hpp"
#include "core/benchmark/time_split.hpp"
#include "level2/nw/sequences.hpp"

namespace shakedown::nw {
namespace {

/// Two related proteins, so that the best path has long runs of matches and gaps of both kinds.
Sequences generate(const Case& test) {
  constexpr Count amino_acids = 20;
  constexpr Count kept_percent = 60;
  constexpr Count letters_between_gaps = 24;
  constexpr Count longest_gap = 6;
  const Count n = test.count("n");
  const Random ancestor = test.random("first");
  const Random mutant = test.random("second");
  const Random change = test.random("substitutions");
  const Random gaps = test.random("gaps");
  Sequences made{.matrix = blosum62()};
  for (Count i = 0, source = 0, inserting = 0; i < n; ++i) {
    made.first.push_back(static_cast<Letter>(ancestor.below(i, amino_acids)));
    if (gaps.below(3 * i, letters_between_gaps) == 0) {
      (gaps.below(3 * i + 1, 2) == 0 ? source : inserting) +=
          1 + gaps.below(3 * i + 2, longest_gap);
    }
    const bool is_kept = inserting == 0 && change.below(i, 100) < kept_percent;
    made.second.push_back(static_cast<Letter>(is_kept ? ancestor.below(source, amino_acids)
                                                      : mutant.below(i, amino_acids)));
    if (inserting > 0) {
      --inserting;
    } else {
      ++source;
    }
  }
  return made;
}

/// The plain recurrence. Each band starts from the checkpoint that was reported above it, and each
/// row of the traceback from the alignment that was reported below it, so threads share the work.
/// If nothing differs then, by induction, all is right.
class Verifier {
 public:
  Verifier(const Problem& problem, const Sequences& input, std::span<const std::int32_t> alignment)
      : problem_(problem), input_(input), alignment_(alignment), entries_(problem.rows) {
    // A run to the left always ends in a match, so the path goes straight up between matches.
    Count column = problem.columns;
    for (Count i = problem.rows; i-- > 0;) {
      entries_[i] = column;
      if (alignment[i] >= 0) column = std::min<Count>(alignment[i], column);
    }
  }

  void check(std::span<const Score> checkpoints) {
    cpu::parallel_for(problem_.bands(), [&](cpu::Range bands) {
      for (Count band = bands.begin; band < bands.end; ++band) check_band(band, checkpoints);
    });
    wrong_scores_.check("checkpoints", checkpoints.size());
    wrong_partners_.check("alignment", alignment_.size());
  }

 private:
  using Row = std::vector<Score>;

  Score gaps(Count length) const { return -problem_.gap * static_cast<Score>(length); }
  const Score* scores_of_row(Count i) const {
    return &input_.matrix.scores[input_.first[i] * problem_.letters];
  }

  void check_band(Count band, std::span<const Score> checkpoints) {
    constexpr Score bound = Score{1} << 30U;  // keeps a wrong checkpoint from overflowing
    const Count width = problem_.columns;
    Row row(width + 1, gaps(band * band_rows));
    Row above(width + 1);
    for (Count j = 1; j <= width; ++j) {
      row[j] =
          band == 0 ? gaps(j) : std::clamp(checkpoints[(band - 1) * width + j - 1], -bound, bound);
    }
    for (Count i = band * band_rows; i < problem_.band_end(band); ++i) {
      above.swap(row);
      fill_row(i, above, row);
      const double partner = partner_of(i, above, row);
      if (partner != alignment_[i]) wrong_partners_.add(1, i, alignment_[i], {partner});
    }
    for (Count j = 0, at = band * width; j < width; ++j, ++at) {
      if (checkpoints[at] == row[j + 1]) continue;
      wrong_scores_.add(1, at, checkpoints[at], {static_cast<double>(row[j + 1])});
    }
  }

  void fill_row(Count i, const Row& above, Row& row) const {
    const Score* const scores = scores_of_row(i);
    const Score gap = problem_.gap;
    Score best = gaps(i + 1);
    row[0] = best;
    for (Count j = 1; j < row.size(); ++j) {
      best = std::max(best - gap,
                      std::max(above[j - 1] + scores[input_.second[j - 1]], above[j] - gap));
      row[j] = best;
    }
  }

  std::int32_t partner_of(Count i, const Row& above, const Row& row) const {
    for (Count j = entries_[i]; j > 0; --j) {
      if (row[j] == above[j - 1] + scores_of_row(i)[input_.second[j - 1]]) {
        return static_cast<std::int32_t>(j - 1);
      }
      if (row[j] == above[j] - problem_.gap) break;
    }
    return no_partner;
  }

  const Problem& problem_;
  const Sequences& input_;
  std::span<const std::int32_t> alignment_;
  std::vector<Count> entries_;  ///< the column at which the traceback comes into each row
  Mismatches wrong_scores_;
  Mismatches wrong_partners_;
};

void run_nw(Case& test) {
  const Sequences input = test.files().empty() ? generate(test) : read_sequences(test.files());
  const Problem problem{input.first.size(), input.second.size(), input.matrix.letters.size(),
                        static_cast<Score>(test.count("gap"))};
  const In in{test.upload("first", input.first), test.upload("second", input.second),
              test.input<Score>("substitution", {problem.letters, problem.letters},
                                [&](Count i) { return input.matrix.scores[i]; })};
  const Out out{test.output<Score>("checkpoints", {problem.bands(), problem.columns}),
                test.output<Score>("score", 1),
                test.output<std::int32_t>("alignment", problem.rows)};
  const auto align = test.kernel<Align>(problem);

  const Timing time = test.time([&](Stream& stream) { align(in, out, stream); });

  Score best = 0;
  test.verify(out.alignment, [&](std::span<const std::int32_t> alignment) {
    test.verify(out.checkpoints, [&](std::span<const Score> checkpoints) {
      Verifier(problem, input, alignment).check(checkpoints);
      best = checkpoints.back();
    });
  });
  test.verify_each(out.score, [&](Count /*index*/) { return best; });
  test.report_rate("rate", static_cast<double>(problem.rows * problem.columns) / 1e9, time);
}

constexpr Count medium = 16384;
constexpr Count large = 65536;  // a band for nearly every warp scheduler of an H100
constexpr Count usual_gap = 10;

const Registration registration{{
    .name = "level2.nw",
    .summary = "Needleman-Wunsch alignment of two sequences (dynamic programming)",
    .parameters = {count("n", "Letters in each sequence",
                         {.tiny = band_rows,
                          .small = 2048,
                          .medium = medium,
                          .large = large,
                          .automatic = [](const Model& model,
                                          const Params&) { return model.gpu ? large : medium; },
                          .most = longest_sequence}),
                   count("gap", "The penalty for each letter that has no partner",
                         {.tiny = usual_gap,
                          .small = usual_gap,
                          .medium = usual_gap,
                          .large = usual_gap,
                          .least = 0,
                          .most = largest_score})},
    .metrics = with_time_split(
        {rate_metric("Gcell/s", "the product of the lengths / time, with the traceback")}),
    .input = Input{.help = "Two sequences in one or two FASTA files, and optionally an NCBI matrix",
                   .files = 0,
                   .replaces = {"n"},
                   .recognises = looks_like_sequences,
                   .check = [](const std::vector<std::string>& paths) { read_sequences(paths); }},
    .counts_transfers = true,
    .run = run_nw,
}};

}  // namespace
}  // namespace shakedown::nw
