#pragma once

#include <array>
#include <string>
#include <vector>

#include "results/fleet.hpp"

// What a verdict is made of.
namespace shakedown {

enum class Severity { fail, warn };
enum class Subject { device, node, link, fleet };
/// What a symptom rests on, in the order in which one leads a finding.
enum class Evidence { correctness, peers, limit, baseline, hardware, inventory, contract };
enum class Ruling { pass, fail, inconclusive };
constexpr auto names_of(Severity /*tag*/) { return std::array{"fail", "warn"}; }
constexpr auto names_of(Subject /*tag*/) { return std::array{"device", "node", "link", "fleet"}; }
constexpr auto names_of(Evidence /*tag*/) {
  return std::array{"correctness", "peers",     "limit",   "baseline",
                    "hardware",    "inventory", "contract"};
}
constexpr auto names_of(Ruling /*tag*/) { return std::array{"pass", "fail", "inconclusive"}; }

/// One thing that is wrong.
struct Symptom {
  Severity severity = Severity::fail;
  Subject subject = Subject::device;
  Evidence evidence = Evidence::peers;
  Spot at;    ///< a node has no device, and the fleet no host
  Spot peer;  ///< of a link
  std::string benchmark;
  std::string params;
  std::string metric;
  double value = no_value;
  double expected = no_value;
  std::string reason;  ///< without its subject: "host-to-device 12.1 GB/s, peers 25.9"
};

/// Whether a retest could take it back.
inline bool is_of_speed(const Symptom& one) {
  return one.evidence != Evidence::correctness && one.evidence != Evidence::hardware &&
         one.evidence != Evidence::inventory;
}

/// All that is wrong with one device, node or link, or one thing that is wrong with the fleet.
struct Finding {
  Symptom lead;  ///< its reason names the subject, and tells of the other symptoms too
  std::vector<Symptom> symptoms;  ///< the most telling first
};

/// Something that was not tested.
struct Gap {
  std::string benchmark;   ///< empty if it concerns none
  std::vector<int> hosts;  ///< in Fleet::hosts; none if it concerns all
  bool blocks_pass = false;
  std::string reason;  ///< a sentence, with what to do if there is anything
};

/// One clause of a contract, on one node or on the job.
struct ClauseResult {
  std::string clause;
  int host = -1;
  std::string statistic;
  Better better = Better::higher;  ///< higher if the limit is a floor
  double limit = no_value;
  std::string unit;          ///< the clause's own, of the limit and the value
  double value = no_value;   ///< none if it was not measured
  double margin = no_value;  ///< a fraction of the limit; negative if the clause is not met
  Ruling ruling = Ruling::inconclusive;
};

/// What the checks found, before it is grouped.
struct Dossier {
  explicit Dossier(const Fleet& fleet) : speed_was_judged(fleet.hosts.size()) {}

  std::vector<Symptom> symptoms;
  std::vector<Gap> gaps;
  std::vector<ClauseResult> clauses;
  /// For each host: whether any speed of its own met peers, a limit or a rule.
  std::vector<bool> speed_was_judged;
};

struct Verdict {
  Ruling ruling = Ruling::inconclusive;
  /// For each of Fleet::hosts. A partner, which is not judged, is inconclusive.
  std::vector<Ruling> hosts;
  std::vector<Finding> findings;  ///< failures first
  std::vector<Gap> untested;
  std::vector<ClauseResult> clauses;

  std::vector<std::string> hosts_that(Ruling wanted, const Fleet& fleet) const;
  int exit_code() const;
};

/// "n017 GPU 3", "n017", "link n001 to n002", "the fleet".
std::string name_of_subject(const Symptom& symptom, const Fleet& fleet);

}  // namespace shakedown
