#pragma once

#include <vector>

#include "runner/error_watch.hpp"
#include "runner/job.hpp"
#include "runner/slot.hpp"
#include "runner/team_player.hpp"

namespace shakedown {

/// What came of one case on one place: one outcome, one for each of its peers, or none if it
/// sat the case out. After an MPI case, new hardware errors are one more, with only telemetry.
using Outcomes = std::vector<Outcome>;

/// Runs cases on this process's devices, in step with the other processes of the job.
class Executor {
 public:
  Executor(Group& group, const Job& job, const std::vector<std::string>& plugins, Seconds timeout);

  /// Whether a node's devices take turns in the cases to come.
  void set_stagger(bool stagger) { stagger_ = stagger; }

  /// By place. The times of their traces count from this call. Only the job's first device writes a
  /// dump.
  std::vector<Outcomes> run(const CaseRequest& request);

  /// How long a case can take on any rank that is still alive.
  Seconds longest_case(const CaseRequest& request, int most_node_places) const;

 private:
  CaseRequest request_for(Count place, CaseRequest request) const;
  Seconds meant_to_last(Count place, const CaseRequest& request) const;
  void run_in_workers(const CaseRequest& request, Count peer_offset, std::vector<Outcomes>& all);
  Outcomes run_across_ranks(const CaseRequest& request);

  Group& group_;
  std::vector<Place> places_;
  std::vector<Place> on_node_;
  std::vector<Slot> slots_;
  std::vector<ErrorWatch> error_watches_;
  TeamPlayer team_player_;
  Count job_size_;
  Seconds timeout_;
  bool stagger_ = false;
  bool workers_hold_peers_ = false;
  Stopwatch case_clock_;
};

}  // namespace shakedown
