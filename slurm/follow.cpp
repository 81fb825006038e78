#include "slurm/follow.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <thread>

#include "core/base/text.hpp"
#include "core/io/host_list.hpp"

namespace shakedown::slurm {
namespace {

// A short job is answered soon, and a long one does not load the controller.
constexpr Seconds shortest_pause{0.25};
constexpr Seconds longest_pause{15};
constexpr double pause_as_share_of_wait = 0.05;
/// A network file system may show a job's last write this late.
constexpr Seconds time_to_show{60};

struct Followed {
  JobFiles files;
  std::string id;
  std::string told;
  std::optional<Stopwatch> stuck;
  bool is_done = false;
};

/// What Slurm said in one round.
struct View {
  std::optional<Queue> queue;
  std::optional<Cluster> cluster;
  std::string silence;
};

bool is_lasting(const std::string& reason) {
  constexpr std::array marks{"held",
                             "neversatisfied",
                             "badconstraints",
                             "invalid",
                             "partitiontimelimit",
                             "partitionnodelimit",
                             "partitionconfig",
                             "partitioninactive",
                             "partitiondown",
                             "perjob",
                             "notallowed"};
  return std::ranges::any_of(marks, [lower = lower_case(reason)](const char* mark) {
    return lower.find(mark) != std::string::npos;
  });
}

bool is_lost(const std::string& name, const Cluster& cluster) {
  const Node* node = cluster.find(name);
  return node != nullptr && !node->can_take_jobs();
}

std::optional<std::string> missing_nodes(const QueuedJob& job, const Cluster& cluster) {
  for (const std::string& name : expand_hosts(job.required_nodes)) {
    if (is_lost(name, cluster)) return name + " is " + cluster.find(name)->condition();
  }
  if (!job.required_nodes.empty() && expand_hosts(job.required_nodes).size() >= job.node_count)
    return std::nullopt;
  Count most = 0;
  for (const std::string& name : split(job.partitions, ',')) {
    if (!cluster.partitions.contains(name)) return std::nullopt;
    most = std::max<Count>(
        most, std::ranges::count_if(cluster.partitions.at(name).nodes,
                                    [&](const auto& node) { return !is_lost(node, cluster); }));
  }
  if (most >= job.node_count) return std::nullopt;
  return fmt::format("it needs {} nodes, and {} are in service", job.node_count, most);
}

View look(const Controller& controller, const std::vector<Followed>& jobs) {
  std::vector<std::string> ids(jobs.size());
  std::ranges::transform(jobs, ids.begin(), &Followed::id);
  View view;
  try {
    view.queue = controller.queue(ids);
    const auto hangs_on_nodes = [](const auto& entry) {
      return entry.second.state == "PENDING" || entry.second.has_lost_script_host();
    };
    if (std::ranges::any_of(*view.queue, hangs_on_nodes)) view.cluster = controller.cluster();
  } catch (const NoAnswer& error) {
    view.silence = std::string("Slurm cannot be asked: ") + error.what();
  }
  return view;
}

void tell(Followed& job, const std::string& news) {
  if (news != job.told) std::cerr << printable(fmt::format("job {}: {}", job.id, news)) << '\n';
  job.told = news;
}

bool try_command(const Controller& controller, const std::vector<std::string>& words) {
  try {
    controller.ask(words);
    return true;
  } catch (const NoAnswer&) {
    return false;
  }
}

/// With its script dead, a job would hold its other nodes idle until its time limit.
bool end_headless(const Controller& controller, Followed& job, const QueuedJob& queued,
                  const Following& how) {
  const std::string cause = queued.script_host + ", which ran its script, is lost, so it is ";
  if (how.may_lose_nodes && try_command(controller, {"scontrol", "requeue", job.id})) {
    tell(job, cause + "requeued");
    return true;
  }
  const bool is_cancelled = try_command(controller, {"scancel", job.id});
  if (is_cancelled) tell(job, cause + "cancelled");
  return is_cancelled;
}

/// A requeued job would wait for its dead nodes, or take others. Either way the rest would lose
/// their verdict. Gives whether it was narrowed to them.
bool keep_survivors(const Controller& controller, Followed& job, const QueuedJob& queued,
                    const Cluster& cluster) {
  std::vector<std::string> nodes = expand_hosts(read_status(job.files).nodes);
  const Count lost = std::erase_if(nodes, [&](const auto& name) { return is_lost(name, cluster); });
  const std::string survivors = compress_hosts(nodes);
  const bool was_narrowed = survivors == compress_hosts(expand_hosts(queued.required_nodes));
  if (lost == 0 || nodes.empty() || was_narrowed) return false;
  const bool is_narrowed = try_command(
      controller, {"scontrol", "update", "JobId=" + job.id, "ReqNodeList=" + survivors,
                   fmt::format("NumNodes={0}-{0}", nodes.size()),
                   fmt::format("NumTasks={}", nodes.size()), "TasksPerNode=1", "StartTime=now+3"});
  if (is_narrowed) tell(job, "it goes on with the nodes that are left, " + survivors);
  return is_narrowed;
}

void advance(const Controller& controller, Followed& job, const View& view, const Following& how) {
  const auto has_ended = [&] { return read_status(job.files).phase == Phase::ended; };
  std::optional<std::string> trouble = view.silence;
  if (view.queue && !view.queue->contains(job.id)) {
    job.is_done = true;
    return tell(job, "it has left the queue");
  }
  if (view.queue) {
    const QueuedJob& queued = view.queue->at(job.id);
    const Cluster* const cluster = view.cluster ? &*view.cluster : nullptr;
    if (queued.is_over()) {
      if (job.told != queued.state) job.stuck.emplace();
      job.is_done = queued.state != "COMPLETED" || has_ended() ||
                    job.stuck->elapsed() > std::min(time_to_show, how.patience);
      return tell(job, queued.state);
    }
    const bool is_headless = queued.has_lost_script_host() && cluster != nullptr &&
                             is_lost(queued.script_host, *cluster);
    if (is_headless && end_headless(controller, job, queued, how)) return;
    if (how.may_lose_nodes && queued.state == "PENDING" && cluster != nullptr &&
        keep_survivors(controller, job, queued, *cluster)) {
      return;
    }
    trouble = is_headless ? queued.script_host + ", which ran its script, is lost"
                          : obstacle(queued, cluster);
    if (!trouble) {
      job.stuck.reset();
      const bool has_reason = queued.state == "PENDING" && queued.reason != "None";
      return tell(job, queued.state + (has_reason ? " (" + queued.reason + ")" : ""));
    }
  }
  // Where Slurm is no help, the job's own word is enough.
  if (!view.queue || !view.queue->at(job.id).is_under_way()) job.is_done = has_ended();
  tell(job, *trouble);
  if (!job.stuck) job.stuck.emplace();
  if (job.is_done || job.stuck->elapsed() < how.patience) return;
  job.is_done = true;
  tell(job, fmt::format("no longer waited for after {:g} s; to end it: scancel {}",
                        how.patience.count(), job.id));
}

}  // namespace

std::optional<std::string> obstacle(const QueuedJob& job, const Cluster* cluster) {
  if (!job.is_under_way()) return "its state is " + job.state;
  // A process that cannot be killed keeps a job here.
  if (job.state == "COMPLETING") return job.state;
  if (job.state != "PENDING") return std::nullopt;
  if (is_lasting(job.reason)) return "it cannot start: " + job.reason;
  const std::optional<std::string> missing =
      cluster != nullptr ? missing_nodes(job, *cluster) : std::nullopt;
  return missing ? std::optional("it cannot start: " + *missing) : std::nullopt;
}

void follow(const Controller& controller, const std::vector<JobFiles>& jobs, const Following& how) {
  std::vector<Followed> left;
  for (const JobFiles& files : jobs) {
    if (std::string id = read_status(files).id; !id.empty()) left.push_back({files, std::move(id)});
  }
  for (const Stopwatch clock; !left.empty();) {
    std::this_thread::sleep_for(
        std::clamp(clock.elapsed() * pause_as_share_of_wait, shortest_pause, longest_pause));
    const View view = look(controller, left);
    for (Followed& job : left) advance(controller, job, view, how);
    std::erase_if(left, [](const Followed& job) { return job.is_done; });
  }
}

std::optional<Queue> try_queue(const Controller& controller, const std::vector<std::string>& ids) {
  try {
    return controller.queue(ids);
  } catch (const NoAnswer&) {
    return std::nullopt;
  }
}

}  // namespace shakedown::slurm
