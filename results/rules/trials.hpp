#pragma once

#include <vector>

#include "results/verdict/finding.hpp"

// What baselines and comparisons ask of a measurement.
namespace shakedown {

inline Subject subject_at(Spot at, Spot peer) {
  if (at.host < 0) return Subject::fleet;
  if (peer.host >= 0) return Subject::link;
  return at.device < 0 ? Subject::node : Subject::device;
}

/// Every measurement that is no retest, as the best of itself and its retests; unlike a Standing,
/// the earlier ones too. By place and peer, and then from the earliest.
inline std::vector<const Observation*> trials_of(const Population& population) {
  std::vector<const Observation*> trials;
  for (const Observation& one : population.observations) {
    if (trials.empty() || one.attempt == 0 || trials.back()->at != one.at ||
        trials.back()->peer != one.peer) {
      trials.push_back(&one);
    } else if (worse_by(population.kind.better, one.value, trials.back()->value) < 0) {
      trials.back() = &one;
    }
  }
  return trials;
}

/// What a collective's speed depends on beside its case: the ranks of its run. 0 for any other
/// case, and where that is not known.
inline Count job_ranks_of(const Fleet& fleet, const Category& kind, int run) {
  return kind.scope == Scope::job ? fleet.runs[run].ranks.size() : 0;
}

}  // namespace shakedown
