#include <fmt/format.h>

#include <algorithm>

#include "core/base/enum_names.hpp"
#include "core/io/fields.hpp"
#include "results/conditions.hpp"
#include "results/import/collection.hpp"
#include "results/summary.hpp"
#include "results/text_table.hpp"

// Putting the rows of a Collection into steps.
namespace shakedown::importing {
namespace {

/// Whoever writes or reads a file holds one step at a time, at about 500 bytes a row.
constexpr Count most_rows_in_a_step = 500'000;
constexpr auto verified = static_cast<std::uint8_t>(Status::ok);

/// The lowest is the main metric of a case.
Count precedence(const std::string& benchmark, const std::string& metric, Better better) {
  static const auto ours = [] {
    std::map<std::pair<std::string, std::string>, Count> places;
    for (const Benchmark* one : all_benchmarks()) {
      for (Count i = 0; i < one->metrics.size(); ++i) places[{one->name, one->metrics[i].name}] = i;
    }
    return places;
  }();
  if (const auto found = ours.find({benchmark, metric}); found != ours.end()) return found->second;
  const Count foreign = ours.size();
  if (metric == "bandwidth" || metric == "flops" || metric == "latency" || metric == "rate")
    return foreign;
  if (better == Better::none || is_telemetry(metric)) return foreign + 3;
  return foreign + (metric == "time" ? 2 : 1);
}

}  // namespace

InputError Collection::clash(const Row& later, const Row& earlier, const std::string& cause) const {
  return {
      paths_[later.file], later.line,
      fmt::format("{} of {} is also at {}:{}, {}", quote_field(texts_[later.metric]),
                  quote_field(texts_[later.benchmark]), paths_[earlier.file], earlier.line, cause)};
}

std::vector<Collection::Rows> Collection::rows_by_case() const {
  std::unordered_map<std::array<int, 5>, Count, Hash> place_of;
  std::vector<Rows> cases;
  RowIndex index = 0;
  for (const Row& row : rows_) {
    const auto [entry, is_new] = place_of.try_emplace(
        {row.run, row.attempt, row.backend, row.benchmark, row.params}, cases.size());
    if (is_new) cases.emplace_back();
    cases[entry->second].push_back(index++);
  }
  return cases;
}

/// A row that differed in one of these would have no peers to be judged by.
void Collection::check_metrics_agree(const Rows& rows) const {
  std::unordered_map<Text, const Row*> first_of;
  for (const RowIndex index : rows) {
    const Row& row = rows_[index];
    if (row.status != verified || row.repeats == Repeats::exported) continue;
    const Row& first = *first_of.try_emplace(row.metric, &row).first->second;
    if (row.unit != first.unit) {
      throw clash(row, first,
                  fmt::format("in {} and not {}; use one unit", quote_field(texts_[first.unit]),
                              quote_field(texts_[row.unit])));
    }
    if (row.better != first.better) throw clash(row, first, "with another `better`");
    if (row.scope != first.scope) {
      throw clash(row, first,
                  fmt::format("for a {} and not a {}; is a host or a device left blank?",
                              name_of(static_cast<Scope>(first.scope)),
                              name_of(static_cast<Scope>(row.scope))));
    }
  }
}

void Collection::settle_repeat(const Row& repeat, Row& first) {
  if (repeat.repeats != Repeats::samples || repeat.link != first.link ||
      repeat.device_name != first.device_name) {
    const bool is_exported = repeat.repeats == Repeats::exported;
    throw clash(repeat, first,
                fmt::format("for {} too; {}", format_place(texts_[first.host], first.device),
                            is_exported ? "give each run once"
                                        : "tell them apart by `device`, `params`, `run` or "
                                          "`attempt`, or give --repeats if they are samples"));
  }
  if (first.samples == 0) {
    first.samples = static_cast<std::uint32_t>(samples_.size());
    samples_.push_back({first.value});
  }
  samples_[first.samples].push_back(repeat.value);
}

/// A verdict would take the last of them, and so hide a slow one.
void Collection::settle_repeats(Rows& rows) {
  const auto key_of = [&](RowIndex index) {
    const Row& row = rows_[index];
    return std::array{row.metric, row.host, row.device, row.peer_host, row.peer_device};
  };
  std::vector<std::pair<std::uint64_t, RowIndex>> hashed;
  hashed.reserve(rows.size());
  for (const RowIndex index : rows) {
    if (rows_[index].status == verified) hashed.emplace_back(Hash()(key_of(index)), index);
  }
  std::ranges::sort(hashed);
  Rows folded;
  for (Count first = 0, next = 1; next < hashed.size(); ++next) {
    if (hashed[first].first != hashed[next].first ||
        key_of(hashed[first].second) != key_of(hashed[next].second)) {
      first = next;
      continue;
    }
    const Row& repeat = rows_[hashed[next].second];
    Row& earlier = rows_[hashed[first].second];
    if (repeat.repeats == Repeats::exported && repeat.file == earlier.file) continue;
    settle_repeat(repeat, earlier);
    folded.push_back(hashed[next].second);
  }
  std::ranges::sort(folded);
  std::erase_if(rows, [&](RowIndex index) { return std::ranges::binary_search(folded, index); });
}

void Collection::put_main_metric_first(Rows& rows) const {
  std::unordered_map<Text, Count> precedences;
  Text main = rows_[rows.front()].metric;
  for (const RowIndex index : rows) {
    const Row& row = rows_[index];
    const auto [entry, is_new] = precedences.try_emplace(row.metric);
    if (!is_new) continue;
    entry->second =
        precedence(texts_[row.benchmark], texts_[row.metric], static_cast<Better>(row.better));
    if (entry->second < precedences.at(main)) main = row.metric;
  }
  const auto is_main = [&](RowIndex index) { return rows_[index].metric == main; };
  if (!is_main(rows.front())) std::stable_partition(rows.begin(), rows.end(), is_main);
}

/// A case is one step unless it is huge, and is then cut between metrics where it can be.
std::vector<std::span<const Collection::RowIndex>> Collection::steps_of(Rows& rows) const {
  if (rows.size() <= most_rows_in_a_step) return {rows};
  std::unordered_map<Text, Count> place_of;
  std::vector<Rows> by_metric;
  for (const RowIndex index : rows) {
    const auto [entry, is_new] = place_of.try_emplace(rows_[index].metric, by_metric.size());
    if (is_new) by_metric.emplace_back();
    by_metric[entry->second].push_back(index);
  }
  std::vector<std::span<const RowIndex>> steps;
  Count start = 0;
  Count end = 0;
  const auto cut_at = [&](Count place) {
    if (place > start) steps.emplace_back(rows.data() + start, place - start);
    start = place;
  };
  for (const Rows& of_metric : by_metric) {
    if (end + of_metric.size() - start > most_rows_in_a_step) cut_at(end);
    std::ranges::copy(of_metric, rows.data() + end);
    end += of_metric.size();
    while (end - start > most_rows_in_a_step) cut_at(start + most_rows_in_a_step);
  }
  cut_at(end);
  return steps;
}

void Collection::fill(Measurement& measurement, const Row& row) const {
  const auto rank_of = [&](Text host, int device, int given) {
    if (given != unnumbered) return given;
    return host == 0 ? -1 : places_.at({row.run, host, device, given}).rank;
  };
  Measurement& m = measurement;
  m.run = runs_[row.run].info.id;
  m.attempt = row.attempt;
  m.backend = texts_[row.backend];
  m.benchmark = texts_[row.benchmark];
  m.params = texts_[row.params];
  m.metric = texts_[row.metric];
  m.unit = texts_[row.unit];
  m.better = static_cast<Better>(row.better);
  m.scope = static_cast<Scope>(row.scope);
  m.rank = rank_of(row.host, row.device, row.rank);
  m.host = texts_[row.host];
  m.device = row.device;
  m.device_name = texts_[row.device_name];
  m.peer_rank = rank_of(row.peer_host, row.peer_device, row.peer_rank);
  m.peer_host = texts_[row.peer_host];
  m.peer_device = row.peer_device;
  m.link = texts_[row.link];
  m.status = static_cast<Status>(row.status);
  m.message = texts_[row.message];
  m.value = row.value;
  m.min = row.min;
  m.max = row.max;
  m.stddev = row.stddev;
  m.count = row.count;
  m.samples = samples_[row.samples];
  if (!m.samples.empty() && row.repeats != Repeats::exported) set_samples(m, m.samples);
}

void Collection::fill(CaseRecord& step, std::span<const RowIndex> rows) {
  const Row& first = rows_[rows.front()];
  step.run = runs_[first.run].info.id;
  // Growing would hold the old rows beside the new.
  if (rows.size() > step.measurements.capacity()) step.measurements = std::vector<Measurement>();
  step.measurements.resize(rows.size());
  for (Count i = 0; i < rows.size(); ++i) fill(step.measurements[i], rows_[rows[i]]);
  step.series.clear();
  if (auto found = series_.extract({first.run, first.benchmark, first.params}))
    step.series = std::move(found.mapped());
}

}  // namespace shakedown::importing
