#include "runner/executor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "core/base/text.hpp"

#include "core/cpu/host_memory.hpp"
#include "runner/plan.hpp"
#include "runner/series.hpp"

namespace shakedown {

Executor::Executor(Group& group, const Job& job, const std::vector<std::string>& plugins,
                   Seconds timeout)
    : group_(group),
      places_(job.mine),
      team_player_(group, job.all, job.mine.front()),
      job_size_(job.all.size()),
      timeout_(timeout) {
  std::ranges::copy_if(job.all, std::back_inserter(on_node_),
                       [&](const Place& place) { return place.node == places_.front().node; });
  const Count host_memory = cpu::usable_memory() / places_.front().node_places;
  for (const Place& place : places_) {
    const WorkerSetup setup{place.seat.device, place.seat.cores, host_memory, plugins};
    slots_.emplace_back(setup, timeout);
    error_watches_.emplace_back(setup);
  }

  cpu::limit_memory(host_memory);
}

CaseRequest Executor::request_for(Count place, CaseRequest request) const {
  request.params = resolve_params(request, Model::of(places_[place].seat.device)).encode();
  if (group_.rank() != 0 || place != 0) request.dump_path.clear();
  return request;
}

Seconds Executor::meant_to_last(Count place, const CaseRequest& request) const {
  return shakedown::meant_to_last(request_for(place, request), places_[place].seat.device.backend);
}

std::vector<Outcomes> Executor::run(const CaseRequest& request) {
  case_clock_ = {};
  for (ErrorWatch& watch : error_watches_) watch.start();
  const Runs runs = find_benchmark(request.benchmark).runs;
  const bool in_pairs =
      runs == Runs::between_gpus && on_node_.size() > 1 && places_.front().seat.device.is_gpu();
  // A worker's context on another GPU takes memory from that GPU's own cases.
  if (std::exchange(workers_hold_peers_, in_pairs) && !in_pairs) {
    for (Slot& slot : slots_) slot.stop_worker();
    group_.node_barrier();
  }

  if (runs != Runs::across_ranks) team_player_.release_gpu();

  std::vector<Outcomes> all(places_.size());
  if (in_pairs) {
    CaseRequest round = request;
    for (Count offset = 1; offset < on_node_.size(); ++offset) {
      run_in_workers(round, offset, all);
      round.dump_path.clear();
      group_.node_barrier();  // the next set-up would disturb the last pair's timing
    }
  } else if (runs != Runs::across_ranks) {
    run_in_workers(request, 0, all);
  } else if (!group_.library().empty()) {
    all.front() = run_across_ranks(request);
  } else {
    const std::string reason = fmt::format("needs a launcher: mpirun -np {} shakedown run {}",
                                           std::max<Count>(2, places_.size()), request.benchmark);
    all.assign(places_.size(), {Outcome{Status::skipped, reason}});
  }
  return all;
}

/// With a `peer_offset`, each place works with the one that is so many turns after it.
void Executor::run_in_workers(const CaseRequest& request, Count peer_offset,
                              std::vector<Outcomes>& all) {
  const auto peer_of = [&](Count i) -> const Place& {
    return on_node_[(places_[i].turn + peer_offset) % on_node_.size()];
  };
  std::vector<Seconds> began(slots_.size());
  for (Slot& slot : slots_) slot.wake();
  for (Slot& slot : slots_) slot.await_open();
  // In exclusive-process mode a GPU is the first comer's, which must be its own worker.
  if (peer_offset > 0) group_.node_barrier();
  for (Count i = 0; i < slots_.size(); ++i) {
    CaseRequest own = request_for(i, request);
    if (peer_offset > 0) own.peer = peer_of(i).seat.device;
    slots_[i].set_up(own, meant_to_last(i, request));
    began[i] = case_clock_.elapsed();
  }
  for (Slot& slot : slots_) slot.await_ready();

  const bool in_turns = stagger_ || peer_offset > 0;
  for (int turn = 0; turn < (in_turns ? places_.front().node_places : 1); ++turn) {
    group_.node_barrier();
    const auto is_due = [&](Count i) { return !in_turns || places_[i].turn == turn; };
    for (Count i = 0; i < slots_.size(); ++i) {
      if (is_due(i)) slots_[i].go();
    }
    for (Count i = 0; i < slots_.size(); ++i) {
      if (!is_due(i)) continue;
      Outcome& outcome = all[i].emplace_back(slots_[i].await_done());
      error_watches_[i].add_news(outcome);
      if (peer_offset > 0) outcome.peer_rank = peer_of(i).rank;
      for (Trace& trace : outcome.traces) {
        trace = delayed(thinned(trace, most_points_for(job_size_)), began[i]);
      }
    }
  }
}

Outcomes Executor::run_across_ranks(const CaseRequest& request) {
  slots_.front().stop_worker();
  std::optional<Outcome> outcome =
      team_player_.run(request_for(0, request), slots_.front().is_sound());
  Outcomes all;
  if (outcome) {
    all = std::exchange(outcome->parts, {});
    if (all.empty() || outcome->status != Status::ok) all.push_back(std::move(*outcome));
  }
  // The case's rows may be of links or of the job, and the errors are this device's.
  Outcome errors;
  error_watches_.front().add_news(errors);
  std::erase_if(errors.readings,
                [](const Reading& reading) { return reading.samples.front() == 0; });
  if (!errors.readings.empty()) {
    all.push_back(std::move(errors));
  } else if (!errors.message.empty()) {
    std::cerr << fmt::format("warning: rank {}: {}\n", group_.rank(), printable(errors.message));
  }
  return all;
}

Seconds Executor::longest_case(const CaseRequest& request, int most_node_places) const {
  // Stopping a worker that will not die takes a few seconds.
  constexpr Seconds slack{5};
  const Runs runs = find_benchmark(request.benchmark).runs;
  const Seconds lasts = meant_to_last(0, request);
  if (runs == Runs::across_ranks) return timeout_ + lasts + slack;
  const int rounds = runs == Runs::between_gpus ? std::max(1, most_node_places - 1) : 1;
  // One process may find its workers hung one after another, as may ranks that take turns.
  const int turns =
      stagger_ || runs == Runs::between_gpus || slots_.size() > 1 ? most_node_places : 1;
  return (Slot::time_to_open(timeout_) + 2 * (timeout_ + slack) + lasts) * turns * rounds;
}

}  // namespace shakedown
