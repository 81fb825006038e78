#include "runner/process.hpp"

#include <fcntl.h>

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <thread>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/io/files.hpp"

namespace shakedown {
namespace {

/// A process stuck in a driver cannot be killed. After this long it is left behind.
constexpr Seconds time_to_die{0.5};

Descriptor scratch_file(const std::string& text) {
  Descriptor file(memfd_create("shakedown", MFD_CLOEXEC));
  if (!file || pwrite(file.number(), text.data(), text.size(), 0) != std::ssize(text))
    throw Error("cannot make a file in memory: " + system_message());
  return file;
}

std::string text_of(const Descriptor& file) {
  std::string text(std::max<off_t>(0, lseek(file.number(), 0, SEEK_END)), '\0');
  text.resize(std::max<ssize_t>(0, pread(file.number(), text.data(), text.size(), 0)));
  return text;
}

}  // namespace

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (Count i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

std::string own_program() {
  // In the bundle, /proc/self/exe is the dynamic loader.
  if (const char* const program = std::getenv("SHAKEDOWN_PROGRAM")) return program;
  std::string path(PATH_MAX, '\0');
  path.resize(std::max<ssize_t>(0, readlink("/proc/self/exe", path.data(), path.size())));
  return path.empty() ? "shakedown" : path;
}

bool is_on_path(const std::string& program) {
  const auto can_run = [](const std::string& path) { return access(path.c_str(), X_OK) == 0; };
  if (program.find('/') != std::string::npos) return can_run(program);
  return std::ranges::any_of(
      split(lookup(current_environment(), "PATH").value_or(""), ':'),
      [&](const std::string& folder) { return can_run(folder + "/" + program); });
}

Process::Process(std::vector<std::string> words, const Environment& environment, int input,
                 int output, int errors) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment)
    variables.emplace_back(name).append("=").append(value);
  if (!is_on_path(words.at(0))) throw Error("cannot start " + words[0] + ": it is not found");
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> assignments = pointers_to(variables);
  std::signal(SIGCHLD, SIG_DFL);  // an inherited setting must not hide how it ended
  pid_ = fork();
  if (pid_ < 0) throw Error("cannot start " + words[0] + ": " + system_message());
  if (pid_ > 0) return;

  setsid();  // so that ssh cannot stop to ask the terminal for a password
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  const std::array given{input, output, errors};
  for (int standard = 0; standard < std::ssize(given); ++standard)
    dup2(given[standard] < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : given[standard], standard);
  execvpe(arguments[0], arguments.data(), assignments.data());
  constexpr int cannot_execute = 127;
  _exit(cannot_execute);
}

Process::~Process() {
  send(SIGKILL);
  wait(time_to_die);
}

std::optional<int> Process::poll() {
  constexpr int by_signal = 128;
  int status = 0;
  if (!code_ && waitpid(pid_, &status, WNOHANG) == pid_)
    code_ = WIFEXITED(status) ? WEXITSTATUS(status) : by_signal + WTERMSIG(status);
  return code_;
}

std::optional<int> Process::wait(Seconds patience) {
  for (const Stopwatch clock; !poll() && clock.elapsed() < patience;)
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return code_;
}

void Process::send(int signal) const {
  if (!code_ && kill(-pid_, signal) != 0) kill(pid_, signal);  // it may not have its group yet
}

Answer ask_program(const std::vector<std::string>& words, Seconds patience,
                   const std::string& input) {
  const Descriptor in = scratch_file(input);
  const Descriptor out = scratch_file("");
  const Descriptor errors = scratch_file("");
  Process process(words, current_environment(), in.number(), out.number(), errors.number());
  const std::optional<int> code = process.wait(patience);
  return {code, text_of(out), text_of(errors)};
}

}  // namespace shakedown
