#include "runner/run.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/device/modules.hpp"
#include "results/text_table.hpp"
#include "runner/executor.hpp"
#include "runner/recorder.hpp"
#include "runner/recording.hpp"

namespace shakedown {
namespace {

RunInfo stamped(RunInfo info) {
  const auto now = std::chrono::system_clock::now();
  const std::tm utc = fmt::gmtime(std::chrono::system_clock::to_time_t(now));
  const Environment environment = current_environment();
  const Random random(now.time_since_epoch().count(), host_name(environment));
  info.id = fmt::format("{:%Y%m%dT%H%M%SZ}-{:06x}", utc, random.below(0, 1U << 24U));
  info.time = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", utc);
  info.version = version();
  info.slurm_job = lookup(environment, "SLURM_JOB_ID").value_or("");
  return info;
}

/// Two runs may start in one second.
std::string default_output(const RunInfo& info) {
  const std::string plain = "shakedown-" + info.id.substr(0, info.id.find('-')) + ".h5";
  return file_exists(plain) || file_exists(journal_path(plain)) ? "shakedown-" + info.id + ".h5"
                                                                : plain;
}

/// Each node may have its own copy of a file.
void check_same_inputs(const std::vector<CaseRequest>& cases) {
  std::set<std::vector<std::string>> checked;
  for (const CaseRequest& request : cases) {
    if (request.files.empty() || !checked.insert(request.files).second) continue;
    if (input_identity(request.files) != Params::decode(request.params).text("input")) {
      throw InputError(join(request.files, ", "), "differs from what rank 0 read");
    }
  }
}

std::vector<CaseRequest> share_plan(const RunOptions& options, Group& group) {
  std::vector<CaseRequest> cases;
  together(group, [&] {
    for (const std::string& plugin : options.plugins) load_plugin(plugin);
    if (group.rank() == 0) cases = options.plan();
  });
  cases = decode<std::vector<CaseRequest>>(group.broadcast(encode(cases)));
  for (CaseRequest& request : cases) {
    request.seed = options.info.seed;
    request.dump_path = options.dump_path;
  }
  together(group, [&] {
    if (group.rank() != 0) check_same_inputs(cases);
  });
  return cases;
}

void print_plan(const RunRecord& run, Count cases) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(run.plan.size());
  for (const PlanRow& row : run.plan) {
    const std::string last =
        row.last_rank > row.first_rank ? fmt::format("-{}", row.last_rank) : "";
    rows.push_back(
        {row.benchmark, row.params, row.backend, fmt::format("ranks {}{}", row.first_rank, last)});
  }
  std::cout << format_table(rows, "<<<<");
  std::cerr << fmt::format("{} on {}; nothing was run\n", counted(cases, "case"),
                           counted(run.ranks.size(), "rank"));
}

/// Says why, if no rank has a device that can be used.
bool nothing_can_run(const RunRecord& run) {
  const auto is_usable = [](const RankInfo& rank) { return rank.problem.empty(); };
  if (std::ranges::any_of(run.ranks, is_usable)) return false;
  std::set<std::string> said;
  for (const RankInfo& rank : run.ranks) {
    const std::string line = printable(fmt::format("shakedown: {}: {}", rank.host, rank.problem));
    if (said.insert(line).second) std::cerr << line << '\n';
  }
  return true;
}

std::vector<Outcome> gather_outcomes(Group& group, const std::vector<Outcome>& mine) {
  std::vector<Outcome> all;
  for (const std::string& bytes : group.gather(encode(mine))) {
    std::ranges::move(decode<std::vector<Outcome>>(bytes), std::back_inserter(all));
  }
  return all;
}

}  // namespace

int run_job(const RunOptions& options, Group& group, const Job& job) {
  const std::vector<CaseRequest> cases = share_plan(options, group);
  // Destroyed last, so that the results are out before any worker is waited for.
  Executor executor(group, job.mine, options.plugins, options.devices.timeout, options.stagger);
  std::optional<Recorder> recorder;
  int exit_code = exit_passed;
  together(group, [&] {
    if (group.rank() != 0) return;
    RunRecord run = plan_run(stamped(options.info), job.whole, cases);
    if (!options.dry_run && nothing_can_run(run)) {
      exit_code = exit_incomplete;
      return;
    }
    for (const std::string& warning : job.whole.warnings)
      std::cerr << "warning: " << printable(warning) << '\n';
    if (options.dry_run) return print_plan(run, cases.size());
    if (!options.dump_path.empty())
      check_output(options.dump_path, options.if_exists != IfExists::refuse);
    std::string path = options.output.empty() ? default_output(run.info) : options.output;
    recorder.emplace(std::move(path), options.if_exists, std::move(run), group);
  });

  int most_node_places = 1;
  for (const Place& place : job.whole.places)
    most_node_places = std::max(most_node_places, place.node_places);
  // Rank 0 names each step, which also keeps a fast node's set-up from disturbing any timing.
  while (true) {
    const int step =
        decode<int>(group.broadcast(encode(recorder ? recorder->next_step() : Recorder::no_step)));
    if (step == Recorder::no_step) break;
    if (recorder) recorder->start_case(step, executor.longest_case(cases[step], most_node_places));
    const std::vector<Outcome> outcomes = gather_outcomes(group, executor.run(cases[step]));
    if (recorder) recorder->end_case(step, outcomes);
  }
  return recorder ? recorder->finish() : exit_code;
}

}  // namespace shakedown
