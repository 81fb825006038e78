#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/base/count.hpp"
#include "core/base/environment.hpp"

// Other programs, which may hang. No shell reads their arguments.
namespace shakedown {

/// As exec takes its arguments or variables, with a null at the end.
std::vector<char*> pointers_to(std::vector<std::string>& texts);

/// The path by which this program is started again.
std::string own_program();

bool is_on_path(const std::string& program);

/// A program in a process group of its own, which ends with its owner, and with this process.
class Process {
 public:
  /// Takes descriptors for its standard input, output and error; -1 is /dev/null. Throws Error.
  Process(std::vector<std::string> words, const Environment& environment, int input, int output,
          int errors);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Its exit code once it has ended, or 128 plus the signal that ended it.
  std::optional<int> poll();
  std::optional<int> wait(Seconds patience);
  /// To its whole group.
  void send(int signal) const;

 private:
  pid_t pid_ = -1;
  std::optional<int> code_;
};

struct Answer {
  std::optional<int> code;  ///< none if it had to be killed
  std::string output;
  std::string errors;

  bool is_ok() const { return code == 0; }
};

/// Throws Error if it cannot be started.
Answer ask_program(const std::vector<std::string>& words, Seconds patience,
                   const std::string& input = "");

}  // namespace shakedown
