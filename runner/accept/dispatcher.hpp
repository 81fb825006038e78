#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "runner/process.hpp"

namespace shakedown {

struct Ending {
  std::optional<int> code;  ///< none if we had to stop it
  bool was_late = false;    ///< or fell silent
  std::string last_words;
};

struct Errand {
  std::vector<std::string> words;
  Environment environment;
  std::string log;
  /// The file that it writes. Once that is final, a launcher that stays on is not waited for.
  std::string results;
  std::string lane;  ///< errands of one lane take turns; empty for none
  Seconds limit{};
  Seconds longest_silence{};  ///< of its log
  bool cannot_wait = false;   ///< it starts however many are running
  /// It may add errands. It is not called for one that never began, or once we are interrupted.
  std::function<void(const Ending&)> done;
};

/// Runs errands side by side. While it lives, a signal that would end us only interrupts it.
class Dispatcher {
 public:
  explicit Dispatcher(Seconds last_deadline);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher();

  void add(Errand errand) { waiting_.push_back(std::move(errand)); }
  /// Until all are done.
  void run();
  void rest(Seconds time) const;

  static bool is_interrupted();
  /// Once it is not, nothing more begins.
  bool has_time() const { return !is_interrupted() && clock_.elapsed() < last_deadline_; }

 private:
  struct Running {
    Errand errand;
    std::unique_ptr<Process> process;
    Stopwatch clock;
    std::optional<Seconds> has_results_since;
    std::optional<Seconds> stopped_at;
    std::optional<Seconds> ended_at;
    Count log_bytes = 0;
    Seconds silence{};
    bool was_late = false;
  };

  void start_what_can();
  static void look_at_files(Running& one);
  std::optional<Ending> look_at(Running& one) const;

  Stopwatch clock_;
  Seconds last_deadline_;
  std::list<Errand> waiting_;
  std::list<Running> running_;
};

}  // namespace shakedown
