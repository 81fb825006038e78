#include "results/import/collection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <set>
#include <tuple>
#include <utility>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "core/io/host_list.hpp"
#include "results/text_table.hpp"

// Taking rows in, and giving them their runs and ranks.
namespace shakedown::importing {
namespace {

constexpr Count most_rows = 20'000'000;
constexpr int no_run = -1;

/// The time with which a run's id begins, as ours do; else nothing.
std::string time_in(const std::string& id) {
  if (!id.starts_with("20")) return "";
  for (const char* format : {"%Y%m%dT%H%M%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    std::tm time{};
    if (strptime(id.c_str(), format, &time) == nullptr) continue;
    return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}Z", time.tm_year + 1900, time.tm_mon + 1,
                       time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec);
  }
  return "";
}

}  // namespace

Collection::Collection(RunInfo stamp, std::vector<std::string> paths)
    : stamp_(std::move(stamp)), paths_(std::move(paths)) {}

Collection::Text Collection::text_of(const std::string& text, Text likely) {
  if (text.empty()) return 0;
  if (texts_[likely] == text) return likely;
  if (const auto found = text_indices_.find(text); found != text_indices_.end())
    return found->second;
  const auto index = static_cast<Text>(texts_.size());
  text_indices_.emplace(texts_.emplace_back(text), index);
  return index;
}

int Collection::run_named(const std::string& id) {
  const auto [entry, is_new] = run_indices_.try_emplace(id, runs_.size());
  if (!is_new) return entry->second;
  RunInfo& info = runs_.emplace_back(RunRecord{stamp_}).info;
  is_described_.push_back(false);
  info.id = id;
  if (const std::string time = time_in(id); !time.empty()) info.time = time;
  return entry->second;
}

void Collection::describe(RunRecord run) {
  const int index = run_named(run.info.id);
  if (is_described_[index]) {
    throw InputError(paths_[run_of_file_.size()],
                     fmt::format("its run {} has been given before", quote_field(run.info.id)));
  }
  is_described_[index] = true;
  runs_[index] = std::move(run);
}

void Collection::add(const Measurement& measurement, Count line, Repeats repeats) {
  const Count file = run_of_file_.size();
  if (rows_.size() == most_rows)
    throw InputError(paths_[file], fmt::format("one import takes {} rows at most", most_rows));
  const Measurement& m = measurement;
  const Row last = rows_.empty() ? Row{} : rows_.back();
  if (!m.samples.empty()) samples_.push_back(m.samples);
  rows_.push_back(
      {.run = m.run.empty() ? no_run : run_named(m.run),
       .attempt = m.attempt,
       .backend = text_of(m.backend, last.backend),
       .benchmark = text_of(m.benchmark, last.benchmark),
       .params = text_of(m.params, last.params),
       .metric = text_of(m.metric, last.metric),
       .unit = text_of(m.unit, last.unit),
       .host = text_of(m.host, last.host),
       .device_name = text_of(m.device_name, last.device_name),
       .peer_host = text_of(m.peer_host, last.peer_host),
       .link = text_of(m.link, last.link),
       .message = text_of(m.message, last.message),
       .rank = m.rank,
       .device = m.device,
       .peer_rank = m.peer_rank,
       .peer_device = m.peer_device,
       .file = static_cast<std::uint32_t>(file),
       .line = static_cast<std::uint32_t>(line),
       .better = static_cast<std::uint8_t>(m.better),
       .scope = static_cast<std::uint8_t>(m.scope),
       .status = static_cast<std::uint8_t>(m.status),
       .repeats = repeats,
       .samples = static_cast<std::uint32_t>(m.samples.empty() ? 0 : samples_.size() - 1),
       .value = m.value,
       .min = m.min,
       .max = m.max,
       .stddev = m.stddev,
       .count = m.count});
}

void Collection::add_device(const RankInfo& device) { devices_of_file_.push_back(device); }

void Collection::add_series(const std::string& run, const std::string& benchmark,
                            const std::string& params, Series series) {
  series_[{run_named(run), text_of(benchmark), text_of(params)}].push_back(std::move(series));
}

void Collection::warn(const std::string& text) {
  const Count file = run_of_file_.size();
  const auto [entry, is_new] = warning_indices_.try_emplace(text, warnings_.size());
  if (is_new) warnings_.push_back({text, file, file});
  Warning& warning = warnings_[entry->second];
  if (std::exchange(warning.last_file, file) != file) ++warning.files;
}

int Collection::run_for_unnamed_rows() {
  Count place = first_open_run_;
  const auto key_of = [](const Row& row) {
    return Hash()(std::array{row.backend, row.benchmark, row.params, row.host, row.device,
                             row.peer_host, row.peer_device});
  };
  const Count end = paths_.size() > 1 ? rows_.size() : 0;
  for (Count index = first_row_of_file_; index < end; ++index) {
    const Row& row = rows_[index];
    const auto found = next_run_.find(key_of(row));
    if (found == next_run_.end()) continue;
    // The last of them would stand for all.
    if (texts_[row.host] == "localhost") {
      throw InputError(paths_[row.file],
                       "its host is 'localhost', as in an earlier file; name each file's node with "
                       "--host-from");
    }
    place = std::max(place, found->second);
  }
  for (Count index = first_row_of_file_; index < end; ++index)
    next_run_[key_of(rows_[index])] = place + 1;
  if (place == unnamed_runs_.size()) {
    unnamed_runs_.push_back(
        run_named(place == 0 ? stamp_.id : fmt::format("{}-{}", stamp_.id, place + 1)));
  }
  return unnamed_runs_[place];
}

void Collection::end_file() {
  if (first_row_of_file_ == rows_.size())
    throw InputError(paths_[run_of_file_.size()], "has no measurements");
  int unnamed = no_run;
  bool has_named = false;
  for (Count index = first_row_of_file_; index < rows_.size(); ++index) {
    int& run = rows_[index].run;
    has_named = has_named || run != no_run;
    if (run == no_run && unnamed == no_run) unnamed = run_for_unnamed_rows();
    if (run == no_run) run = unnamed;
  }
  // What comes after a named run must not join one that came before it.
  if (has_named) first_open_run_ = unnamed_runs_.size();
  for (const RankInfo& device : std::exchange(devices_of_file_, {})) {
    places_[{unnamed, text_of(device.host), device.device, unnumbered}] = {
        text_of(device.backend), text_of(device.device_name)};
  }
  run_of_file_.push_back(rows_[first_row_of_file_].run);
  first_row_of_file_ = rows_.size();
}

void Collection::number_ranks() {
  std::vector<int> next_rank(runs_.size());
  for (const Row& row : rows_) {
    next_rank[row.run] = std::max({next_rank[row.run], row.rank + 1, row.peer_rank + 1});
    if (row.peer_host != 0) {
      places_.try_emplace({row.run, row.peer_host, row.peer_device, row.peer_rank},
                          Place{row.backend});
    }
    if (row.host == 0) continue;
    Place& place = places_[{row.run, row.host, row.device, row.rank}];
    if (place.device_name == 0) place = {row.backend, row.device_name};
  }
  std::vector<std::pair<PlaceKey, Place*>> in_order;
  in_order.reserve(places_.size());
  for (auto& [key, place] : places_) in_order.emplace_back(key, &place);
  // A node comes after its devices, so that it can take the first one's rank.
  std::ranges::sort(in_order, [&](const auto& first, const auto& second) {
    const PlaceKey& a = first.first;
    const PlaceKey& b = second.first;
    if (a[0] != b[0]) return a[0] < b[0];
    if (a[1] != b[1]) return is_naturally_before(texts_[a[1]], texts_[b[1]]);
    return std::tuple(a[2] < 0, a[2], a[3]) < std::tuple(b[2] < 0, b[2], b[3]);
  });
  std::map<std::pair<int, Text>, int> first_rank;
  for (const auto& [key, place] : in_order) {
    const auto [run, host, device, given] = key;
    const auto first = first_rank.find({run, host});
    const bool is_spoken_for = device < 0 && first != first_rank.end();
    place->rank = given != unnumbered ? given : is_spoken_for ? first->second : next_rank[run]++;
    if (is_spoken_for || is_described_[run]) continue;
    // An export may have rows of no rank. They stay so, but their device is still listed.
    const int rank = place->rank >= 0 ? place->rank : next_rank[run]++;
    first_rank.try_emplace({run, host}, rank);
    runs_[run].ranks.push_back({.run = runs_[run].info.id,
                                .rank = rank,
                                .host = texts_[host],
                                .device = device,
                                .backend = texts_[place->backend],
                                .device_name = texts_[place->device_name]});
  }
  for (RunRecord& run : runs_) std::ranges::stable_sort(run.ranks, {}, &RankInfo::rank);
}

std::vector<std::string> Collection::record_warnings() {
  std::vector<std::string> lines;
  for (const auto& [text, first_file, last_file, files] : warnings_) {
    const std::string others = files > 1 ? " and " + counted(files - 1, "other file") : "";
    lines.push_back(printable(fmt::format("{}{}: {}", paths_[first_file], others, text)));
    std::string& kept = runs_[run_of_file_[first_file]].info.warnings;
    kept += (kept.empty() ? "" : "\n") + lines.back();
  }
  return lines;
}

Imported Collection::give(ResultSink& sink) && {
  number_ranks();
  Imported imported{.runs = runs_.size(), .warnings = record_warnings()};
  std::set<Text> hosts;
  for (const auto& [key, place] : places_) hosts.insert(key[1]);
  imported.hosts = hosts.size();
  for (const RunRecord& run : runs_) sink.add_run(run);
  std::vector<int> next_step(runs_.size());
  CaseRecord step;
  for (Rows& rows : rows_by_case()) {
    check_metrics_agree(rows);
    settle_repeats(rows);
    put_main_metric_first(rows);
    for (const std::span<const RowIndex> part : steps_of(rows)) {
      fill(step, part);
      step.step = next_step[rows_[part.front()].run]++;
      sink.add_case(step);
      imported.measurements += part.size();
      imported.failures +=
          std::ranges::count_if(step.measurements, is_failure, &Measurement::status);
    }
  }
  return imported;
}

}  // namespace shakedown::importing
