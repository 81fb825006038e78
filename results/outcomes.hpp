#pragma once

#include <string>
#include <vector>

#include "results/fleet.hpp"

// What a file says by itself, with no speed judged: for programs that only know pass and fail.
namespace shakedown {

/// What came of one case at one place, in one run and attempt.
struct PlaceOutcome {
  Spot at;
  Spot peer;
  int run = 0;
  int attempt = 0;
  Status status = Status::ok;  ///< the gravest of its rows'
  std::vector<int> messages;   ///< in Fleet::texts
  std::vector<std::pair<const Category*, double>> values;
};

/// The populations and incidents of one case.
struct FleetCase {
  const Category* kind = nullptr;  ///< of which only the back end, benchmark and params count
  std::vector<const Population*> populations;
  std::vector<const Incidents*> incidents;

  /// By place and peer, and then from the earliest. Telemetry alone verifies nothing, so it is no
  /// outcome.
  std::vector<PlaceOutcome> outcomes() const;
};

std::vector<FleetCase> cases_of(const Fleet& fleet);

/// A failure comes before ok, and ok before a skip.
bool is_graver(Status first, Status second);

/// What is wrong with a device or node, apart from any case.
struct Problem {
  std::string host;
  int device = -1;
  std::string kind;  ///< no_device, lost or untested
  std::string reason;

  auto operator<=>(const Problem&) const = default;
};

/// Each once.
std::vector<Problem> problems_of(const Fleet& fleet);

}  // namespace shakedown
