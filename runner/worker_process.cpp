#include "runner/worker_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "core/base/environment.hpp"
#include "core/base/text.hpp"
#include "runner/process.hpp"
#include "runner/worker.hpp"

namespace shakedown {
namespace {

/// A process stuck in a driver cannot be killed. After this long it is left behind.
constexpr Seconds time_to_die{2};

std::vector<std::string> worker_environment() {
  std::vector<std::string> variables;
  for (const auto& [name, value] : current_environment()) {
    // The worker's threads are its cores, and it places them itself.
    const bool steers_threads = name == "OMP_NUM_THREADS" || name == "OMP_THREAD_LIMIT" ||
                                name == "OMP_PROC_BIND" || name == "OMP_PLACES" ||
                                name == "GOMP_CPU_AFFINITY";
    if (!steers_threads) variables.push_back(fmt::format("{}={}", name, value));
  }
  return variables;
}

/// Moves a descriptor above those that the worker is given, so that none is overwritten on the way.
Descriptor above_standard(Descriptor descriptor) {
  Descriptor moved(descriptor ? fcntl(descriptor.number(), F_DUPFD_CLOEXEC, worker_socket + 1)
                              : -1);
  if (!moved) throw Error("cannot start a worker: " + system_message());
  return moved;
}

}  // namespace

WorkerProcess::WorkerProcess() {
  std::array ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  socket_ = Descriptor(ends[0]);
  const Descriptor their_end = above_standard(Descriptor(ends[1]));
  output_ = above_standard(Descriptor(memfd_create("worker-output", MFD_CLOEXEC)));
  fcntl(output_.number(), F_SETFL, O_APPEND);

  // In the bundle, /proc/self/exe is the dynamic loader.
  const char* const program = std::getenv("SHAKEDOWN_PROGRAM");
  std::vector<std::string> arguments{"shakedown", std::string(worker_command)};
  std::vector<std::string> variables = worker_environment();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, their_end.number(), worker_socket);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_adddup2(&actions, output_.number(), standard);
  }
  errno = posix_spawn(&pid_, program != nullptr ? program : "/proc/self/exe", &actions, nullptr,
                      pointers_to(arguments).data(), pointers_to(variables).data());
  const std::string failure = errno != 0 ? system_message() : "";
  posix_spawn_file_actions_destroy(&actions);
  if (!failure.empty()) throw Error("cannot start a worker: " + failure);
}

WorkerProcess::~WorkerProcess() {
  if (pid_ < 0) return;
  kill(pid_, SIGKILL);
  reap(time_to_die);
}

std::optional<int> WorkerProcess::reap(Seconds patience) {
  int status = 0;
  for (const Stopwatch clock; waitpid(pid_, &status, WNOHANG) == 0;) {
    if (clock.elapsed() > patience) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  pid_ = -1;
  return status;
}

std::string WorkerProcess::last_words() const {
  constexpr off_t most = 300;
  const off_t end = lseek(output_.number(), 0, SEEK_END);
  std::string tail(std::clamp<off_t>(end, 0, most), '\0');
  if (pread(output_.number(), tail.data(), tail.size(), end - std::ssize(tail)) <= 0) return "";
  return "; its last output: " + printable(trim(tail));
}

void WorkerProcess::send(Word word, std::string body) {
  // What it printed in an earlier case is no clue to this one.
  if (word == Word::run) std::ignore = ftruncate(output_.number(), 0);
  send_message(socket_.number(), {word, std::move(body)});
}

std::variant<Message, Outcome> WorkerProcess::receive(Seconds patience) {
  Received received = receive_message(socket_.number(), patience);
  if (received.message) return std::move(*received.message);
  if (received.timed_out) return Outcome{Status::timeout, "had not finished" + last_words()};

  const std::optional<int> status = reap(time_to_die);
  std::string how = "stopped making sense";
  if (status && WIFSIGNALED(*status)) {
    const int signal = WTERMSIG(*status);
    how = fmt::format("was ended by signal {} ({})", signal, strsignal(signal));
    if (signal == SIGKILL) how += ", perhaps for lack of memory";
    // If the whole job is being killed, let our turn come before a sound device is blamed.
    if (signal == SIGKILL || signal == SIGTERM || signal == SIGINT) {
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
    }
  } else if (status) {
    how = fmt::format("exited with code {}", WEXITSTATUS(*status));
  }
  return Outcome{Status::crashed, "the worker " + how + last_words()};
}

}  // namespace shakedown
