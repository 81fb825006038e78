#include "runner/interruption.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <tuple>

#include "results/summary.hpp"

namespace shakedown {
namespace {

constexpr std::array ending_signals{SIGTERM, SIGINT, SIGHUP, SIGUSR1};

// A signal handler can reach only what is global.
int journal = -1;
std::string farewell;
volatile std::sig_atomic_t exit_code = exit_incomplete;
std::array<struct sigaction, ending_signals.size()> before;

void leave(int /*signal*/) {
  fdatasync(journal);
  std::ignore = write(STDERR_FILENO, farewell.data(), farewell.size());
  _exit(exit_code);
}

}  // namespace

Interruption::Interruption(int journal_descriptor, const std::string& results_path) {
  journal = journal_descriptor;
  farewell = "\nshakedown: interrupted. The finished cases are in " + results_path +
             "; to run the rest, add --resume -o " + results_path + "\n";
  struct sigaction handler{};
  handler.sa_handler = leave;
  for (Count i = 0; i < ending_signals.size(); ++i) {
    sigaction(ending_signals[i], nullptr, &before[i]);
    // One that nohup has turned off stays off.
    if (before[i].sa_handler != SIG_IGN) sigaction(ending_signals[i], &handler, nullptr);
  }
}

Interruption::~Interruption() {
  for (Count i = 0; i < ending_signals.size(); ++i)
    sigaction(ending_signals[i], &before[i], nullptr);
}

void Interruption::note_failure() { exit_code = exit_failed; }

}  // namespace shakedown
