#include "cli/job_outcome.hpp"

#include <unistd.h>

#include <deque>
#include <iostream>

#include "cli/check_options.hpp"
#include "core/base/text.hpp"
#include "core/io/line_reader.hpp"
#include "results/overview.hpp"
#include "results/run_file.hpp"
#include "results/verdict/folder.hpp"
#include "results/verdict/output.hpp"
#include "slurm/follow.hpp"

namespace shakedown::cli {
namespace {

constexpr Count lines_of_log = 10;

void show_end_of_log(const std::string& path) {
  std::deque<std::string> lines;
  try {
    LineReader log(path);
    while (const std::optional<std::string_view> line = log.next()) {
      lines.push_back(printable(*line));
      if (lines.size() > lines_of_log) lines.pop_front();
    }
  } catch (const InputError&) {
    return;  // it never started, or --output sent the log elsewhere
  }
  if (!lines.empty()) std::cerr << "The end of " << printable(path) << ":\n";
  for (const std::string& line : lines) std::cerr << "  " << line << '\n';
}

int code_of_run(const std::string& path) {
  Tally tally;
  read_results(path, tally);
  return tally.exit_code();
}

/// An acceptance that was killed has left its results, but no verdict.
Judgement judge_acceptance(const slurm::JobFiles& files, const Arguments& accepted) {
  const Criteria criteria = read_criteria(accepted);
  if (!file_exists(files.folder() + "/verdict.json")) {
    std::vector<std::string> plugins;
    for (const std::string& plugin : accepted.all("--plugin"))
      plugins.insert(plugins.end(), {"--plugin", plugin});
    return write_verdict_folder(files.folder(), criteria, plugins);
  }
  Judgement judgement{read_fleet({files.results()})};
  judgement.verdict = judge(judgement.fleet, criteria);
  return judgement;
}

int report_results(const slurm::JobFiles& files, const Arguments* accepted, std::ostream& out) {
  const Painter paint(&out == &std::cout && isatty(STDOUT_FILENO) != 0);
  if (accepted != nullptr) {
    const auto [fleet, verdict] = judge_acceptance(files, *accepted);
    out << verdict_text(verdict, fleet, paint);
    return verdict.exit_code();
  }
  Overview overview(false);
  read_results(files.results(), overview);
  out << overview.text(paint);
  return code_of_run(files.results());
}

/// A failure on the job's earlier nodes is not undone by a pass on its later ones.
bool failed_earlier(const slurm::JobStatus& status) {
  bool failed = false;
  for (const std::string& path : status.set_aside) {
    const bool fails = code_of_run(path) == exit_failed;
    std::cerr << "What ran on the job's earlier nodes" << (fails ? " failed, and" : "") << " is in "
              << printable(path) << '\n';
    failed = failed || fails;
  }
  return failed;
}

}  // namespace

int report_job(const slurm::Controller& controller, const slurm::JobFiles& files,
               const Arguments* accepted, std::ostream& out) {
  const slurm::JobStatus status = slurm::read_status(files);
  const bool has_ended = status.phase == slurm::Phase::ended;
  // Any results that it has not touched are those of an earlier job.
  const bool was_refused = has_ended && status.code == exit_usage;
  int code = was_refused ? exit_usage : exit_incomplete;
  try {
    if (status.phase != slurm::Phase::queued && !was_refused && file_exists(files.results())) {
      code = report_results(files, accepted, out);
      std::cerr << "Results: " << printable(files.results()) << '\n';
    }
    if (failed_earlier(status)) code = exit_failed;
  } catch (const InputError& error) {
    std::cerr << "shakedown: " << printable(error.what()) << '\n';
    if (code == exit_passed) code = exit_incomplete;
  }
  if (has_ended && status.code == code && file_exists(files.results()) && !was_refused) return code;

  show_end_of_log(files.log());
  const std::optional<slurm::Queue> queue =
      has_ended ? std::nullopt : slurm::try_queue(controller, {status.id});
  std::cerr << "shakedown: "
            << (has_ended ? "job " + status.id + " exited with " + std::to_string(status.code)
                          : slurm::fate_of(status, queue ? &*queue : nullptr))
            << (code == exit_passed ? ", so this is no pass\n" : "\n");
  return code == exit_passed ? exit_incomplete : code;
}

}  // namespace shakedown::cli
