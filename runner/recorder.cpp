#include "runner/recorder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <iostream>

#include "results/overview.hpp"
#include "runner/launch.hpp"
#include "runner/recording.hpp"

namespace shakedown {
namespace {

bool failed_only_for_memory(const std::vector<std::vector<Outcome>>& outcomes) {
  const auto has_no_other_failure = [](const std::vector<Outcome>& of_rank) {
    return std::ranges::all_of(
        of_rank, [](const Outcome& one) { return one.lacked_memory || !is_failure(one.status); });
  };
  return std::ranges::all_of(outcomes, has_no_other_failure);
}

/// By the calendar, as a run may be resumed on another day.
Seconds time_since(const std::string& utc) {
  std::tm parts{};
  if (strptime(utc.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr) return {};
  return std::chrono::system_clock::now() - std::chrono::system_clock::from_time_t(timegm(&parts));
}

}  // namespace

Recorder::Recorder(std::string path, IfExists if_exists, RunRecord run, int attempt)
    : file_(std::move(path), if_exists, std::move(run)),
      interruption_(file_.journal_descriptor(), file_.path()),
      attempt_(attempt),
      steps_(file_.run().plan.back().step + 1),
      progress_(steps_ - file_.tally().missing().size(), steps_) {
  if (file_.tally().exit_code() == exit_failed) Interruption::note_failure();
  if (!file_.tally().is_empty()) read_results(file_.path(), scaling_);  // for its references
  if (file_.tally().is_complete())
    std::cerr << file_.path() << " is already complete; nothing is run\n";
}

int Recorder::next_step() {
  const std::scoped_lock lock(mutex_);
  while (next_ < steps_ && !file_.tally().is_due(file_.run().info.id, next_)) ++next_;
  return can_write_ && next_ < steps_ ? next_ : Step::none;
}

void Recorder::start_case(int step) {
  const std::scoped_lock lock(mutex_);
  const PlanRow& planned = *std::ranges::lower_bound(file_.run().plan, step, {}, &PlanRow::step);
  progress_.start_case(planned.benchmark + " " + planned.params);
  case_began_ = time_since(file_.run().info.time);
}

void Recorder::end_case(int step, const std::vector<std::vector<Outcome>>& outcomes) {
  const std::scoped_lock lock(mutex_);
  CaseRecord finished = record_case(file_.run(), step, outcomes, case_began_);
  scaling_.extend(finished, failed_only_for_memory(outcomes));
  for (Measurement& row : finished.measurements) row.attempt = attempt_;
  record(finished);
}

void Recorder::record(const CaseRecord& finished) {
  const bool failed = std::ranges::any_of(finished.measurements, is_failure, &Measurement::status);
  if (failed) Interruption::note_failure();
  try {
    file_.add_case(finished);
    progress_.end_case(finished);
  } catch (const Error& error) {
    can_write_ = false;
    unrecorded_failure_ = failed;
    progress_.end_case(finished);
    progress_.erase_bar();
    std::cerr << fmt::format("shakedown: {}. Stopping; make room, then add --resume\n",
                             error.what());
  }
}

int Recorder::finish() {
  const std::scoped_lock lock(mutex_);
  return write_out();
}

void Recorder::abandon(int step, const Loss& loss) {
  Interruption::note_failure();
  mutex_.lock();
  if (is_finished_ || step == Step::none) return;
  try {
    file_.add_loss(record_lost_case(file_.run(), step, loss));
  } catch (const Error& error) {
    unrecorded_failure_ = true;
    std::cerr << "shakedown: " << error.what() << '\n';
  }
  // The memory of a process that has crashed is not to be trusted with the only copy.
  if (!is_crash(LastWords::signal())) write_out();
}

int Recorder::write_out() {
  is_finished_ = true;
  progress_.erase_bar();
  try {
    file_.finish();
  } catch (const Error& error) {
    can_write_ = false;
    std::cerr << fmt::format(
        "shakedown: {}. The finished cases are in {}, where show and export find them\n",
        error.what(), journal_path(file_.path()));
  }
  try {
    Overview overview(false);
    read_results(file_.path(), overview);
    std::cout << overview.text(Painter(reaches_terminal(STDOUT_FILENO))) << std::flush;
    std::cerr << "Results: " << file_.path() << '\n';
  } catch (const Error& error) {
    can_write_ = false;
    std::cerr << "shakedown: " << error.what() << '\n';
  }
  const int code = unrecorded_failure_ ? exit_failed : file_.tally().exit_code();
  return code == exit_passed && !can_write_ ? exit_incomplete : code;
}

}  // namespace shakedown
