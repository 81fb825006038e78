#pragma once

#include <sys/types.h>

#include <variant>

#include "core/io/files.hpp"
#include "runner/protocol.hpp"

namespace shakedown {

/// A worker, from its rank's side. It is killed with this object.
class WorkerProcess {
 public:
  /// Throws Error if no process can be started.
  WorkerProcess();
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// That the worker has gone shows at the next receive.
  void send(Word word, std::string body = "");

  /// Its next message; or else it is dead, and this is a crashed or timeout outcome that says how.
  std::variant<Message, Outcome> receive(Seconds patience);

 private:
  std::optional<int> reap(Seconds patience);
  std::string last_words() const;

  Descriptor socket_;
  Descriptor output_;
  pid_t pid_ = -1;
};

}  // namespace shakedown
