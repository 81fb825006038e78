#include "runner/accept/launcher.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "core/io/host_list.hpp"
#include "core/io/line_reader.hpp"

namespace shakedown {
namespace {

using Words = std::vector<std::string>;

bool is_among(std::string_view word, std::initializer_list<std::string_view> known) {
  return std::ranges::count(known, word) > 0;
}

bool starts_with_any(std::string_view word, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return word.starts_with(start); });
}

/// Gives whether there was any.
bool fill_in(Words& words, std::string_view mark, const std::string& value) {
  bool found = false;
  for (std::string& word : words) {
    for (Count at = 0; (at = word.find(mark, at)) != std::string::npos; at += value.size()) {
      word.replace(at, mark.size(), value);
      found = true;
    }
  }
  return found;
}

Words hosts_in_file(const std::string& path) {
  Words hosts;
  LineReader reader(path);
  while (std::optional<std::string_view> line = reader.next()) {
    const std::string_view host = take_field(*line);
    if (!host.empty() && !host.starts_with('#')) hosts.emplace_back(host);
  }
  return hosts;
}

}  // namespace

Words Launcher::command(const Words& nodes, int ranks_per_node, Count gpus) const {
  if (kind == Kind::here && ranks_per_node == 0) return {};
  const int each = std::max(ranks_per_node, 1);
  const std::string ranks = std::to_string(nodes.size() * each);
  if (kind == Kind::srun) {
    Words all{"srun",
              "--job-name=shakedown-stage",
              "--nodelist=" + compress_hosts(nodes),
              fmt::format("--nodes={}", nodes.size()),
              "--ntasks=" + ranks,
              fmt::format("--ntasks-per-node={}", each),
              "--distribution=block",
              "--cpu-bind=none",
              "--export=ALL"};
    // A step inherits only the GPUs that its job asked for by the node, not those of --exclusive or
    // --gpus.
    const Count granted =
        parse_count(lookup(environment, "SLURM_GPUS_ON_NODE").value_or("")).value_or(0);
    if (granted > 0 && !environment.contains("SLURM_GPUS_PER_NODE"))
      all.push_back(fmt::format("--gres=gpu:{}", gpus > 0 ? std::min(gpus, granted) : granted));
    if (ranks_per_node == 0 || !mpi_plugin.empty())
      all.push_back("--mpi=" + (ranks_per_node == 0 ? "none" : mpi_plugin));
    return all;
  }

  Words slots;
  for (const std::string& node : nodes)
    slots.push_back(fmt::format("{}:{}", kind == Kind::here ? "localhost" : node, each));
  Words all = words;
  bool is_template = false;
  for (const auto& [mark, value] : {std::pair("{hosts}", join(nodes, ",")),
                                    {"{slots}", join(slots, ",")},
                                    {"{nodes}", std::to_string(nodes.size())},
                                    {"{ranks}", ranks},
                                    {"{ranks_per_node}", std::to_string(each)}}) {
    is_template = fill_in(all, mark, value) || is_template;
  }
  if (is_template) return all;
  if (std::ranges::none_of(
          all, [](const std::string& word) { return is_among(word, {"--bind-to", "-bind-to"}); }))
    all.insert(all.end(), {"--bind-to", "none"});
  all.insert(all.end(), {"--host", join(slots, ","), "-n", ranks});
  // Other launchers pass the whole environment on.
  for (const auto& [name, value] : environment) {
    if (is_open_mpi &&
        starts_with_any(name, {"SHAKEDOWN_", "NCCL_", "RCCL_", "UCX_", "FI_", "LD_LIBRARY_PATH"}))
      all.insert(all.end(), {"-x", name});
  }
  return all;
}

Environment Launcher::environment_for(bool nodes_share_cores) const {
  Environment own = environment;
  // A step gets the whole of its nodes, whatever layout the job asked for, and may run beside
  // another.
  std::erase_if(own, [&](const auto& variable) {
    return kind == Kind::srun &&
           starts_with_any(variable.first,
                           {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_CPUS_PER_", "SRUN_CPUS_PER_TASK",
                            "SLURM_GPUS_PER_TASK", "SLURM_GPUS_PER_SOCKET", "SLURM_TRES_PER_TASK",
                            "SLURM_GPU_BIND", "SLURM_TRES_BIND", "SLURM_CPU_BIND", "SLURM_EXACT"});
  });
  if (kind == Kind::srun) own.erase("SLURM_GPUS");
  if (kind == Kind::srun) own.insert({{"SLURM_OVERLAP", "1"}, {"SLURM_WHOLE", "1"}});
  if (geteuid() == 0)
    own.insert({{"OMPI_ALLOW_RUN_AS_ROOT", "1"}, {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"}});
  if (nodes_share_cores) own.emplace("OMPI_MCA_mpi_yield_when_idle", "1");
  return own;
}

Words take_hosts(Words& words) {
  if (std::ranges::any_of(
          words, [](const std::string& word) { return word.find('{') != std::string::npos; }))
    return {};
  Words hosts;
  // A wrapper in front, such as `ip netns exec` or `nice`, has options of its own.
  const auto is_mpirun = [](const std::string& word) {
    return starts_with_any(word.substr(word.rfind('/') + 1),
                           {"mpirun", "mpiexec", "orterun", "prterun"});
  };
  for (auto word = std::ranges::find_if(words, is_mpirun);
       word != words.end() && word + 1 != words.end();) {
    const bool is_list = is_among(*word, {"-H", "-host", "--host", "-hosts", "--hosts"});
    const bool is_file =
        is_among(*word, {"-hostfile", "--hostfile", "-machinefile", "--machinefile", "-f"});
    if (!is_list && !is_file && !is_among(*word, {"-n", "-np", "--np", "-N", "-ppn"})) {
      ++word;
      continue;
    }
    for (const std::string& entry : is_list   ? split(word[1], ',')
                                    : is_file ? hosts_in_file(word[1])
                                              : Words())
      hosts.push_back(entry.substr(0, entry.find(':')));
    word = words.erase(word, word + 2);
  }
  return hosts;
}

}  // namespace shakedown
