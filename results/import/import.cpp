#include "results/import/import.hpp"

#include <fmt/format.h>

#include <set>

#include "results/import/collection.hpp"
#include "results/import/json_export.hpp"
#include "results/import/log.hpp"
#include "results/import/table.hpp"

namespace shakedown {
namespace {

constexpr std::string_view host_mark = "{host}";
constexpr std::string_view peer_mark = "{peer}";

/// Matches a path to a pattern in which the marks and `*` each take as little as they can of one
/// part of the path.
class PathMatcher {
 public:
  explicit PathMatcher(ImportOptions& options) : options_(options) {}

  bool matches(std::string_view pattern, std::string_view path) {
    if (pattern.empty()) return path.empty();
    if (!tried_.emplace(pattern.size(), path.size()).second) return false;
    std::string* const name = pattern.starts_with(host_mark)   ? &options_.host
                              : pattern.starts_with(peer_mark) ? &options_.peer_host
                                                               : nullptr;
    if (name == nullptr && pattern.front() != '*')
      return path.starts_with(pattern.front()) && matches(pattern.substr(1), path.substr(1));
    pattern.remove_prefix(name == nullptr ? 1 : host_mark.size());
    const Count most = std::min(path.find('/'), path.size());
    for (Count length = name == nullptr ? 0 : 1; length <= most; ++length) {
      if (!matches(pattern, path.substr(length))) continue;
      if (name != nullptr) *name = path.substr(0, length);
      return true;
    }
    return false;
  }

 private:
  ImportOptions& options_;
  std::set<std::pair<Count, Count>> tried_;  // or many stars would take for ever
};

ImportOptions options_for(const std::string& path, ImportOptions options) {
  const std::string& pattern = options.host_pattern;
  if (pattern.empty()) return options;
  if (pattern.find(host_mark) == std::string::npos)
    throw UsageError("--host-from needs {host}, as in 'nccl-{host}.log'");
  PathMatcher matcher(options);
  for (std::string_view tail = path; !matcher.matches(pattern, tail);) {
    const Count slash = tail.find('/');
    if (slash == std::string_view::npos)
      throw InputError(path, fmt::format("its name does not match --host-from '{}'", pattern));
    tail.remove_prefix(slash + 1);
  }
  return options;
}

void read_file(const std::string& path, const ImportOptions& options,
               importing::Collection& collection) {
  if (importing::is_json(path)) return importing::read_json_export(path, collection);
  if (importing::read_table(path, options, collection)) return;
  if (importing::read_log(path, options, collection)) return;
  throw InputError(path,
                   "has no header with a `host` column, and no output of nccl-tests or OSU. If it "
                   "is the log of a test that never started, that node is untested");
}

}  // namespace

Imported import_results(const std::vector<std::string>& paths, const ImportOptions& options,
                        const RunInfo& stamp, ResultSink& sink) {
  importing::Collection collection(stamp, paths);
  for (const std::string& path : paths) {
    read_file(path, options_for(path, options), collection);
    collection.end_file();
  }
  return std::move(collection).give(sink);
}

}  // namespace shakedown
