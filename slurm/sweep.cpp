#include "slurm/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/io/host_list.hpp"
#include "results/fleet.hpp"
#include "results/merge.hpp"
#include "results/store.hpp"
#include "results/text_file.hpp"
#include "results/toml_file.hpp"

namespace shakedown::slurm {
namespace {

constexpr Count sweep_format_version = 1;
constexpr Count largest_sweep_file = 64 * mebibyte;

std::string toml_list(std::vector<std::string> texts) {
  for (std::string& text : texts) text = toml_quoted(text);
  return "[" + join(texts, ", ") + "]";
}

Sweep::Part read_part(const TomlValue& table) {
  table.allow_only({"name", "nodes", "problem"});
  Sweep::Part part{table.at("name").text(), table.at("nodes").parsed(expand_hosts)};
  if (part.name.empty() || part.name.front() == '.' || part.name.find('/') != std::string::npos)
    table.at("name").fail("a job's name is that of a folder in jobs/");
  if (part.nodes.empty()) table.at("nodes").fail("a job needs nodes");
  if (const TomlValue* problem = table.find("problem")) part.problem = problem->text();
  return part;
}

struct Contents : Tally {
  void add_run(const RunRecord& run) override {
    Tally::add_run(run);
    for (const RankInfo& rank : run.ranks) hosts.insert(rank.host);
    for (const InventoryRow& fact : run.inventory) hosts.insert(fact.host);
  }
  std::set<std::string> hosts;
};

}  // namespace

JobFiles Sweep::files_of(const Part& part) const {
  return JobFiles::in_folder(folder + "/jobs/" + part.name);
}

std::vector<std::string> Sweep::job_ids() const {
  std::vector<std::string> ids;
  for (const Part& part : parts) {
    try {
      if (std::string id = read_status(files_of(part)).id; !id.empty()) ids.push_back(id);
    } catch (const InputError&) {
      continue;  // `gather` tells of it
    }
  }
  return ids;
}

Sweep read_sweep(const std::string& folder) {
  const std::string path = Sweep::path_in(folder);
  if (!file_exists(path)) {
    throw InputError(folder,
                     "has no sweep.toml, which 'submit --each-node' and '--group' write; to join "
                     "other results, use 'shakedown merge'");
  }
  const TomlValue file = read_toml(path, "a sweep", largest_sweep_file);
  if (const TomlValue& version = file.at("format_version");
      parse_count(version.text()) != sweep_format_version) {
    version.fail(fmt::format("its format_version is {}, and this shakedown reads {}",
                             version.text(), sweep_format_version));
  }
  file.allow_only({"format_version", "command", "criteria", "cluster", "job"});
  Sweep sweep{folder, file.at("command").texts()};
  if (const TomlValue* criteria = file.find("criteria")) sweep.criteria = criteria->texts();
  if (const TomlValue* cluster = file.find("cluster")) sweep.cluster = cluster->text();
  Count nodes = 0;
  for (const TomlValue& table : file.at("job").tables()) {
    nodes += sweep.parts.emplace_back(read_part(table)).nodes.size();
    if (nodes > most_hosts) table.fail(fmt::format("a sweep has {} nodes at most", most_hosts));
  }
  return sweep;
}

void write_sweep(const Sweep& sweep) {
  std::string text = fmt::format(
      "# Written by shakedown submit, for shakedown collect.\nformat_version = {}\ncommand = {}\n",
      sweep_format_version, toml_list(sweep.command));
  if (!sweep.criteria.empty()) text += "criteria = " + toml_list(sweep.criteria) + "\n";
  if (!sweep.cluster.empty()) text += "cluster = " + toml_quoted(sweep.cluster) + "\n";
  for (const Sweep::Part& part : sweep.parts) {
    text += fmt::format("\n[[job]]\nname = {}\nnodes = {}\n", toml_quoted(part.name),
                        toml_quoted(compress_hosts(part.nodes)));
    if (!part.problem.empty()) text += "problem = " + toml_quoted(part.problem) + "\n";
  }
  make_folder(sweep.folder);
  write_text(Sweep::path_in(sweep.folder), text);
}

std::vector<Sweep::Part> make_parts(const std::vector<const Node*>& nodes, Count size) {
  std::vector<Sweep::Part> parts;
  std::map<Count, std::vector<std::string>> by_gpus;
  for (const Node* node : nodes) {
    if (node->is_in_service()) {
      by_gpus[node->gpus].push_back(node->name);
    } else {
      parts.push_back({node->name, {node->name}, "it was " + node->condition()});
    }
  }
  for (const auto& [gpus, names] : by_gpus) {
    for (Count i = 0; i < names.size(); ++i) {
      const bool would_be_alone = size > 1 && i > 0 && i + 1 == names.size();
      if (i % size == 0 && !would_be_alone) parts.push_back({names[i]});
      parts.back().nodes.push_back(names[i]);
    }
  }
  std::ranges::sort(parts, is_naturally_before, &Sweep::Part::name);
  return parts;
}

void gather(const Sweep& sweep, const Sweep::Part& part, const Queue* queue, Harvest& harvest) {
  const JobFiles files = sweep.files_of(part);
  Contents contents;
  std::string trouble;
  try {
    const JobStatus status = read_status(files);
    if (status.phase != Phase::ended) trouble = fate_of(status, queue);
    if (status.phase == Phase::unsubmitted && !part.problem.empty())
      trouble = "never ran: " + part.problem;
    for (const std::string& path : status.set_aside) {
      Tally earlier;
      read_results(path, earlier);
      harvest.results.push_back(path);
    }
    if (file_exists(files.results())) {
      read_results(files.results(), contents);
      harvest.results.push_back(files.results());
    }
    const bool was_refused_or_killed = status.code == exit_usage || status.code > exit_incomplete;
    if (trouble.empty() && !contents.hosts.empty() &&
        (!contents.is_complete() || was_refused_or_killed))
      trouble = "its job left cases undone; see " + files.log();
  } catch (const InputError& error) {
    trouble = std::string("its results cannot be read: ") + error.what();
  }
  for (const std::string& node : part.nodes) {
    if (!trouble.empty()) {
      harvest.untested[node] = trouble;
    } else if (!contents.hosts.contains(node)) {
      harvest.untested[node] = "its job left no results for it; see " + files.log();
    }
  }
}

void merge_harvest(const Sweep& sweep, const Harvest& harvest, const RunInfo& info) {
  RunRecord notes{info};
  for (const auto& [node, reason] : harvest.untested)
    notes.inventory.push_back({info.id, node, -1, note::component, note::untested, reason});
  write_store(JobFiles::in_folder(sweep.folder).results(),
              [&](ResultSink& sink) { merge_results(harvest.results, sink, {notes}); });
}

}  // namespace shakedown::slurm
