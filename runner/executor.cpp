#include "runner/executor.hpp"

#include <fmt/format.h>

#include "core/cpu/backend.hpp"
#include "runner/plan.hpp"
#include "runner/worker.hpp"

namespace shakedown {

Executor::Executor(Group& group, std::vector<Place> places, const std::vector<std::string>& plugins,
                   Seconds timeout, bool stagger)
    : group_(group), places_(std::move(places)), timeout_(timeout), stagger_(stagger) {
  const Count host_memory = cpu::usable_memory() / places_.front().node_places;
  for (const Place& place : places_) {
    slots_.emplace_back(WorkerSetup{place.seat.device, place.seat.cores, host_memory, plugins},
                        timeout);
  }
  // In an MPI case, idle OpenMP threads would spin on the cores that MPI needs.
  cpu::start_threads({places_.front().seat.cores.front()}, false);
  cpu::limit_memory(host_memory);
}

CaseRequest Executor::request_for(Count place, CaseRequest request) const {
  request.params = resolve_params(request, Model::of(places_[place].seat.device)).encode();
  if (group_.rank() != 0 || place != 0) request.dump_path.clear();
  return request;
}

std::vector<Outcome> Executor::run(const CaseRequest& request) {
  if (find_benchmark(request.benchmark).runs != Runs::across_ranks) return run_in_workers(request);
  if (group_.size() > 1) return {run_across_ranks(request)};
  const std::string reason = fmt::format("needs two ranks or more: mpirun -np {} shakedown run {}",
                                         std::max<Count>(2, places_.size()), request.benchmark);
  return {places_.size(), Outcome{Status::skipped, reason}};
}

std::vector<Outcome> Executor::run_in_workers(const CaseRequest& request) {
  for (Slot& slot : slots_) slot.wake();
  for (Count i = 0; i < slots_.size(); ++i) slots_[i].set_up(request_for(i, request));
  for (Slot& slot : slots_) slot.await_ready();

  std::vector<Outcome> outcomes(slots_.size());
  const int turns = stagger_ ? places_.front().node_places : 1;
  for (int turn = 0; turn < turns; ++turn) {
    group_.node_barrier();
    const auto is_due = [&](Count i) { return !stagger_ || places_[i].turn == turn; };
    for (Count i = 0; i < slots_.size(); ++i) {
      if (is_due(i)) slots_[i].go();
    }
    for (Count i = 0; i < slots_.size(); ++i) {
      if (is_due(i)) outcomes[i] = slots_[i].await_done();
    }
  }
  return outcomes;
}

Outcome Executor::run_across_ranks(const CaseRequest& request) {
  slots_.front().stop_worker();
  // A rank whose set-up fails still comes to the meeting, or the others would wait for ever.
  bool has_met = false;
  const auto first_absent = [&](bool is_ready) {
    has_met = true;
    return group_.size() -
           static_cast<int>(group_.max(is_ready ? 0 : group_.size() - group_.rank()));
  };
  const auto meet = [&] {
    if (const int absent = first_absent(true); absent < group_.size()) {
      throw Skipped(fmt::format("rank {} could not set the case up", absent));
    }
  };
  const std::unique_ptr<Device> host = cpu::backend().open(0);
  Outcome outcome =
      run_request(request_for(0, request), *host,
                  {.meet = meet, .agree = [&](double value) { return group_.max(value); }});
  if (!has_met) first_absent(false);
  return outcome;
}

Seconds Executor::longest_case(const CaseRequest& request, int most_node_places) const {
  // Stopping a worker that will not die takes a few seconds.
  constexpr Seconds slack{5};
  if (find_benchmark(request.benchmark).runs == Runs::across_ranks) return timeout_ + slack;
  // One process may find its workers hung one after another, as may ranks that take turns.
  const int turns = stagger_ || slots_.size() > 1 ? most_node_places : 1;
  return (Slot::time_to_open(timeout_) + 2 * (timeout_ + slack)) * turns;
}

}  // namespace shakedown
