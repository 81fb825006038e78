#include "slurm/site.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "core/io/files.hpp"
#include "core/io/host_list.hpp"
#include "core/io/line_reader.hpp"
#include "results/toml_file.hpp"

namespace shakedown::slurm {
namespace {

constexpr Count site_format_version = 1;

/// As for sbatch, a value with a slash names a file of hosts.
std::vector<std::string> hosts_in(const std::string& value, bool is_file) {
  if (!is_file) return expand_hosts(value);
  std::vector<std::string> hosts;
  LineReader file(value);
  while (const std::optional<std::string_view> line = file.next()) {
    try {
      std::ranges::move(expand_hosts(line->substr(0, line->find('#'))), std::back_inserter(hosts));
    } catch (const UsageError& error) {
      throw file.error(error.what());
    }
    if (hosts.size() > most_hosts) throw file.error(fmt::format("over {} hosts", most_hosts));
  }
  return hosts;
}

void set_hosts(SbatchOptions& options, const std::string& name, const std::string& value) {
  const bool is_file = name == "nodefile" || value.find('/') != std::string::npos;
  std::vector<std::string> hosts = hosts_in(value, is_file);
  if (hosts.empty() && name != "exclude") throw UsageError("--" + name + " names no host");
  options.erase(name);
  options.set(name == "exclude" ? name : "nodelist", compress_hosts(std::move(hosts)));
}

bool is_node_count(const std::string& value) {
  const std::vector<std::string> ends = split(value, '-');
  return !ends.empty() && ends.size() <= 2 && std::ranges::all_of(ends, [](const auto& end) {
    return parse_count(end).value_or(0) > 0;
  });
}

/// One text may hold many lines, as a here-document needs them: not trimmed.
std::string shell_lines(std::string text) {
  if (text.find('\0') != std::string::npos) throw UsageError("a line of shell holds a NUL");
  std::erase(text, '\r');
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

bool is_empty_list(const TomlValue& value) {
  return value.kind == TomlValue::Kind::array && value.children.empty();
}

void read_entry(const TomlValue& entry, Site& site) {
  std::string name = lower_case(entry.key);
  std::ranges::replace(name, '_', '-');
  if (name == "format-version" || is_empty_list(entry)) return;
  const std::vector<std::string> texts = entry.texts();
  const bool is_list = name == "exclude" || name == "partition";
  const std::string text =
      is_list || name == "setup" || name == "sbatch" ? join(texts, ",") : entry.text();
  try {
    if (name == "setup") {
      std::ranges::transform(texts, std::back_inserter(site.setup), shell_lines);
    } else if (name == "sbatch") {
      site.options.add_defaults(checked_options(texts));
    } else if (name == "mpi") {
      site.mpi = text;
    } else {
      set_checked(site.options, name, text);
    }
  } catch (const UsageError& error) {
    entry.fail(error.what());
  }
}

}  // namespace

void set_checked(SbatchOptions& options, const std::string& name, const std::string& value) {
  const auto refuse = [&](std::string_view wanted) {
    throw UsageError(fmt::format("--{} takes {}, not {}", name, wanted, quote_field(value)));
  };
  if (name == "nodelist" || name == "nodefile" || name == "exclude")
    return set_hosts(options, name, value);
  if (name == "nodes" && !is_node_count(value)) refuse("a number, or a range such as 2-4");
  if (name == "gpus-per-node" && !count_gpus(value)) refuse("a number, or a type as in h100:8");
  if (name == "time") {
    const std::optional<Seconds> limit = parse_time_limit(value);
    if (!limit) refuse("minutes, H:MM:SS, D-HH, or a time such as 2h");
    return options.set(name, *limit > Seconds(0) ? format_time_limit(*limit) : "0");
  }
  options.set(name, value);
}

SbatchOptions checked_options(const std::vector<std::string>& words) {
  SbatchOptions options(words);
  if (options.has("array"))
    throw UsageError("the jobs of an --array would share one output; see --each-node and --group");
  for (const std::string name : {"wrap", "test-only", "wait"}) {
    if (options.has(name))
      throw UsageError("--" + name +
                       " cannot be passed on; --dry-run prints the script for sbatch");
  }
  if (options.value("clusters").find(',') != std::string::npos)
    throw UsageError("--clusters takes one cluster here, whose nodes are to be tested");
  options.erase("quiet");  // it would hide the job's id
  for (const std::string name :
       {"nodelist", "nodefile", "exclude", "nodes", "gpus-per-node", "time"}) {
    if (options.has(name)) set_checked(options, name, options.value(name));
  }
  return options;
}

std::string find_site_file(const Environment& environment) {
  if (const std::optional<std::string> named = lookup(environment, "SHAKEDOWN_SITE")) return *named;
  std::string folder = lookup(environment, "XDG_CONFIG_HOME").value_or("");
  if (folder.empty()) folder = lookup(environment, "HOME").value_or("") + "/.config";
  for (const std::string& place : {folder, std::string("/etc")}) {
    if (std::string path = place + "/shakedown/site.toml"; file_exists(path)) return path;
  }
  return "";
}

Site read_site(const std::string& path) {
  const TomlValue file = read_toml(path, "a site file");
  if (const TomlValue* version = file.find("format_version");
      version != nullptr && parse_count(version->text()) != site_format_version) {
    version->fail(fmt::format("its format_version is {}, and this shakedown reads {}",
                              version->text(), site_format_version));
  }
  file.allow_only({"format_version", "partition", "account", "reservation", "qos", "nodes",
                   "exclude", "gpus_per_node", "gpus-per-node", "time", "mpi", "sbatch", "setup"});
  Site site;
  for (const TomlValue& entry : file.entries()) read_entry(entry, site);
  return site;
}

}  // namespace shakedown::slurm
