#pragma once

#include <vector>

#include "runner/group.hpp"
#include "runner/placement.hpp"
#include "runner/slot.hpp"

namespace shakedown {

/// Runs cases on this process's devices, in step with the other processes of the job.
class Executor {
 public:
  Executor(Group& group, std::vector<Place> places, const std::vector<std::string>& plugins,
           Seconds timeout, bool stagger);

  /// One outcome for each place. Only the job's first device writes a dump.
  std::vector<Outcome> run(const CaseRequest& request);

  /// How long a case can take on any rank that is still alive.
  Seconds longest_case(const CaseRequest& request, int most_node_places) const;

 private:
  CaseRequest request_for(Count place, CaseRequest request) const;
  std::vector<Outcome> run_in_workers(const CaseRequest& request);
  Outcome run_across_ranks(const CaseRequest& request);

  Group& group_;
  std::vector<Place> places_;
  std::vector<Slot> slots_;
  Seconds timeout_;
  bool stagger_;
};

}  // namespace shakedown
