#include "runner/accept/dispatcher.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>
#include <thread>

#include "core/base/text.hpp"
#include "results/journal.hpp"

namespace shakedown {
namespace {

constexpr std::array ending_signals{SIGTERM, SIGINT, SIGHUP, SIGUSR1};
volatile std::sig_atomic_t interrupted = 0;
std::array<struct sigaction, ending_signals.size()> before;

constexpr std::chrono::milliseconds nap{20};
/// The files may be on a shared server.
constexpr Seconds between_looks{2};
constexpr Seconds time_to_stop{3};
/// mpirun never ends if one of its hosts is cut off.
constexpr Seconds time_to_leave{10};

/// How long NFS may go on denying a file that another node has made.
constexpr Seconds time_to_appear{70};

/// Ours say more than a launcher's banner after them.
std::string last_words_in(const std::string& log) {
  constexpr off_t most_read = 16384;
  constexpr Count most_told = 300;
  const Descriptor file(open(log.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t end = file ? lseek(file.number(), 0, SEEK_END) : 0;
  std::string tail(std::clamp<off_t>(end, 0, most_read), '\0');
  if (pread(file.number(), tail.data(), tail.size(), end - std::ssize(tail)) <= 0) return "";
  std::vector<std::string> lines = split(tail, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return line.find_first_not_of('-') == std::string::npos || line.starts_with("warning: ");
  });
  const auto ours = std::find_if(lines.rbegin(), lines.rend(), [](const std::string& line) {
    return line.starts_with("shakedown: ");
  });
  if (ours != lines.rend()) {
    // How to resume a stage by itself is no advice for an acceptance.
    const std::string said = ours->substr(ours->find(' ') + 1, most_told);
    return printable(
        said.substr(0, std::min(said.find(". The finished"), said.find("; to run the rest"))));
  }
  const std::string all = join(lines, " ");
  return printable(all.substr(all.size() - std::min(all.size(), most_told)));
}

/// A change of our own makes an NFS client forget what it knew of the folder.
void refresh_folder_of(const std::string& path) {
  const std::string probe = path + ".probe";
  if (Descriptor(open(probe.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600))) unlink(probe.c_str());
}

bool is_final(const std::string& results) {
  return file_exists(loss_path(results)) ||
         (file_exists(results) && !file_exists(journal_path(results)));
}

}  // namespace

Dispatcher::Dispatcher(Seconds last_deadline) : last_deadline_(last_deadline) {
  struct sigaction handler{};
  handler.sa_handler = [](int /*signal*/) { interrupted = 1; };
  handler.sa_flags = SA_RESTART;
  for (Count i = 0; i < ending_signals.size(); ++i) {
    sigaction(ending_signals[i], nullptr, &before[i]);
    // One that nohup has turned off stays off.
    if (before[i].sa_handler != SIG_IGN) sigaction(ending_signals[i], &handler, nullptr);
  }
}

Dispatcher::~Dispatcher() {
  for (Count i = 0; i < ending_signals.size(); ++i)
    sigaction(ending_signals[i], &before[i], nullptr);
}

bool Dispatcher::is_interrupted() { return interrupted != 0; }

void Dispatcher::rest(Seconds time) const {
  for (const Stopwatch clock; clock.elapsed() < time && has_time();)
    std::this_thread::sleep_for(nap);
}

void Dispatcher::start_what_can() {
  // A controller refuses a flood of requests.
  constexpr int most_at_a_time = 4;
  constexpr Count most_running = 600;  // each srun listens on several ports
  std::set<std::string_view> busy;
  for (const Running& one : running_) busy.insert(one.errand.lane);
  int started = 0;
  for (auto next = waiting_.begin(); next != waiting_.end() && started < most_at_a_time;) {
    if ((!next->lane.empty() && busy.contains(next->lane)) ||
        (running_.size() >= most_running && !next->cannot_wait)) {
      ++next;
      continue;
    }
    const Descriptor log(open(next->log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (!log) throw Error(next->log + ": cannot be written: " + system_message());
    auto process =
        std::make_unique<Process>(next->words, next->environment, -1, log.number(), log.number());
    busy.insert(running_.emplace_back(Running{std::move(*next), std::move(process)}).errand.lane);
    next = waiting_.erase(next);
    ++started;
  }
}

std::optional<Ending> Dispatcher::look_at(Running& one) const {
  const Seconds age = one.clock.elapsed();
  const std::optional<int> code = one.process->poll();
  if (code == 0 && !one.stopped_at && !one.has_results_since && has_time()) {
    if (!one.ended_at) {
      one.ended_at = age;
      refresh_folder_of(one.errand.results);
      // They need not be final: srun also ends with 0 when its node has failed.
      if (file_exists(one.errand.results)) one.has_results_since = age;
    }
    if (!one.has_results_since && age < std::min(*one.ended_at + time_to_appear, one.errand.limit))
      return std::nullopt;
  }
  if (code || (one.stopped_at && age > *one.stopped_at + time_to_stop))
    return Ending{one.stopped_at ? std::nullopt : code, one.was_late,
                  last_words_in(one.errand.log)};
  if (one.stopped_at) return std::nullopt;
  const bool lingers = one.has_results_since && age > *one.has_results_since + time_to_leave;
  const bool is_late = age > one.errand.limit || one.silence > one.errand.longest_silence;
  if (lingers || is_late || !has_time()) {
    one.was_late = !one.has_results_since && is_late;
    one.stopped_at = age;
    one.process->send(SIGTERM);
  }
  return std::nullopt;
}

/// Silence is counted in looks, so that the time for which the whole job is suspended is not.
void Dispatcher::look_at_files(Running& one) {
  if (!one.has_results_since && is_final(one.errand.results))
    one.has_results_since = one.clock.elapsed();
  struct stat log{};
  const Count bytes = stat(one.errand.log.c_str(), &log) == 0 ? log.st_size : 0;
  one.silence =
      std::exchange(one.log_bytes, bytes) == bytes ? one.silence + between_looks : Seconds(0);
}

void Dispatcher::run() {
  Stopwatch since_look;
  while (!waiting_.empty() || !running_.empty()) {
    if (!has_time()) waiting_.clear();
    start_what_can();
    const bool looks = since_look.elapsed() > between_looks;
    if (looks) since_look = {};
    for (auto one = running_.begin(); one != running_.end();) {
      if (looks) look_at_files(*one);
      const std::optional<Ending> ending = look_at(*one);
      if (!ending) {
        ++one;
        continue;
      }
      const std::function<void(const Ending&)> done = std::move(one->errand.done);
      one = running_.erase(one);
      if (done && !is_interrupted()) done(*ending);
    }
    std::this_thread::sleep_for(nap);
  }
}

}  // namespace shakedown
