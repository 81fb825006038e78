#include "slurm/sweep_start.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "core/base/shell.hpp"
#include "core/base/text.hpp"
#include "core/io/host_list.hpp"
#include "results/verdict/folder.hpp"

namespace shakedown::slurm {
namespace {

/// Past this many in a row, the cause is not in the nodes.
constexpr Count most_refusals = 20;

bool is_in_queue(const Sweep& sweep, const Sweep::Part& part, const Queue& queue) {
  const auto job = queue.find(read_status(sweep.files_of(part)).id);
  return job != queue.end() && !job->second.is_over();
}

JobRequest request_for(const Sweep::Part& part, SbatchOptions options, const Work& work,
                       const Cluster& cluster) {
  options.erase("exclude");
  options.set("nodelist", compress_hosts(part.nodes));
  options.set("nodes", std::to_string(part.nodes.size()));
  return make_request(std::move(options), work, &cluster);
}

void remove_outputs(const JobFiles& files) {
  for (const std::string& path : files.outputs()) unlink(path.c_str());
  clear_verdict_folder(files.folder());
}

Sweep earlier_sweep(const Sweep& wanted, IfExists if_exists) {
  if (!file_exists(Sweep::path_in(wanted.folder))) {
    std::vector<std::string> outputs = JobFiles::in_folder(wanted.folder).outputs();
    outputs.push_back(wanted.folder + "/evidence");
    for (const std::string& path : outputs) {
      if (file_exists(path) && if_exists != IfExists::replace)
        throw InputError(path, "exists; choose another folder, or replace it with --force");
    }
    return wanted;
  }
  if (if_exists == IfExists::refuse)
    throw InputError(wanted.folder,
                     "holds a sweep; go on with --resume, or replace it with --force");
  Sweep earlier = read_sweep(wanted.folder);
  if (if_exists == IfExists::resume && earlier.command != wanted.command)
    throw InputError(wanted.folder, "cannot be resumed: it was of " + shell_words(earlier.command));
  return earlier;
}

}  // namespace

SweepPlan plan_sweep(const Controller& controller, const Cluster& cluster, Sweep wanted,
                     const SbatchOptions& options, Count group_size, const Work& work,
                     IfExists if_exists) {
  const Sweep earlier = earlier_sweep(wanted, if_exists);
  const Queue queue = controller.queue(earlier.job_ids());
  SweepPlan plan{std::move(wanted)};
  std::vector<Sweep::Part>& parts = plan.sweep.parts;
  std::vector<const Node*> due = candidates(options, cluster);
  std::set<std::string> settled;
  std::set<std::string> asked_for;
  for (const Node* node : due) asked_for.insert(node->name);
  const auto is_asked_for = [&](const std::string& name) { return asked_for.contains(name); };
  const auto can_run = [&](const std::string& name) {
    return is_asked_for(name) && cluster.find(name)->is_in_service();
  };

  for (const Sweep::Part& part : earlier.parts) {
    const bool is_queued = is_in_queue(earlier, part, queue);
    if (if_exists == IfExists::replace) {
      if (!is_queued) continue;
      throw InputError(earlier.folder, fmt::format("its job {} is still queued; cancel it first",
                                                   read_status(earlier.files_of(part)).id));
    }
    const bool has_started = file_exists(earlier.files_of(part).state());
    if (!is_queued && !has_started && std::ranges::all_of(part.nodes, is_asked_for)) continue;
    settled.insert(part.nodes.begin(), part.nodes.end());
    parts.push_back(part);
    if (is_queued || has_started) parts.back().problem.clear();
    if (is_queued || !std::ranges::all_of(part.nodes, can_run)) continue;
    Harvest harvest;
    gather(earlier, part, &queue, harvest);
    if (!harvest.untested.empty())
      plan.jobs.push_back(
          {parts.size() - 1, IfExists::resume, request_for(part, options, work, cluster)});
  }

  plan.first_new_part = parts.size();
  std::erase_if(due, [&](const Node* node) { return settled.contains(node->name); });
  for (Sweep::Part& part : make_parts(due, group_size)) {
    if (part.problem.empty())
      plan.jobs.push_back(
          {parts.size(), IfExists::replace, request_for(part, options, work, cluster)});
    parts.push_back(std::move(part));
  }
  return plan;
}

std::vector<std::string> start_sweep(const Controller& controller, const Recipe& recipe,
                                     SweepPlan& plan) {
  Sweep& sweep = plan.sweep;
  const bool is_first = !file_exists(Sweep::path_in(sweep.folder));
  // Nothing of an earlier sweep may speak for a node whose job never starts.
  if (!plan.jobs.empty()) remove_outputs(JobFiles::in_folder(sweep.folder));
  for (Count part = plan.first_new_part; part < sweep.parts.size(); ++part) {
    const JobFiles files = sweep.files_of(sweep.parts[part]);
    remove_outputs(files);
    unlink(files.state().c_str());
    unlink(files.id().c_str());
  }
  write_sweep(sweep);

  std::vector<std::string> ids;
  std::string refusal;
  Count refusals = 0;
  for (const SweepPlan::Job& job : plan.jobs) {
    Sweep::Part& part = sweep.parts[job.part];
    try {
      ids.push_back(
          submit_job(controller, recipe, job.request, sweep.files_of(part), job.if_exists));
      refusals = 0;
    } catch (const UsageError& error) {
      refusal = part.problem = error.what();
      if (++refusals == most_refusals) break;
    }
  }
  if (ids.empty() && !refusal.empty()) {
    if (is_first) unlink(Sweep::path_in(sweep.folder).c_str());
    throw UsageError(refusal);
  }
  if (refusal.empty()) return ids;
  write_sweep(sweep);
  std::cerr << printable(fmt::format(
                   "warning: {} of {} jobs were not submitted, which --resume tries again: {}",
                   plan.jobs.size() - ids.size(), plan.jobs.size(), refusal))
            << '\n';
  return ids;
}

}  // namespace shakedown::slurm
