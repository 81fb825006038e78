#include "results/summary.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "core/benchmark/statistics.hpp"
#include "results/conditions.hpp"

namespace shakedown {
namespace {

SummaryRow summarise_like(const std::vector<const Measurement*>& like) {
  std::vector<double> values(like.size());
  std::ranges::transform(like, values.begin(), &Measurement::value);
  const Statistics across = summarise(values);
  const Measurement& first = *like.front();
  SummaryRow row{
      first.run,       first.backend,
      first.benchmark, first.params,
      first.metric,    first.unit,
      first.better,    first.device_name,
      first.link,      like.size(),
      across.min,      across.median,
      across.max,      across.median == 0 ? 0 : (across.max - across.min) / across.median};
  const auto has_same_link = [&](const Measurement* other) { return other->link == first.link; };
  if (!std::ranges::all_of(like, has_same_link)) row.link = kind_of_link(first);
  if (first.better == Better::none) return row;

  const auto [least, most] = std::ranges::minmax(like, {}, &Measurement::value);
  const Measurement& worst = first.better == Better::higher ? *least : *most;
  row.worst_rank = worst.rank;
  row.worst_host = worst.host;
  row.worst_device = worst.device;
  row.worst_peer_host = worst.peer_host;
  row.worst_peer_device = worst.peer_device;
  return row;
}

}  // namespace

std::string_view kind_of_link(const Measurement& row) {
  return row.peer_host.empty() ? std::string_view()
                               : std::string_view(row.link).substr(0, row.link.find(' '));
}

void set_samples(Measurement& row, std::vector<double> samples) {
  const Statistics statistics = summarise(samples);
  row.value = statistics.median;
  row.min = statistics.min;
  row.max = statistics.max;
  row.stddev = statistics.stddev;
  row.count = samples.size();
  row.samples = std::move(samples);
}

std::vector<SummaryRow> summarise_case(const CaseRecord& finished) {
  using Text = std::string_view;
  std::map<std::tuple<Text, Text, Text, Text, Text, Text>, Count> place_of;
  std::vector<std::vector<const Measurement*>> groups;
  for (const Measurement& m : finished.measurements) {
    if (m.status != Status::ok || std::isnan(m.value)) continue;
    const auto [place, is_new] = place_of.try_emplace(
        {m.backend, m.benchmark, m.params, m.metric, m.device_name, kind_of_link(m)},
        groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&m);
  }
  std::vector<SummaryRow> rows(groups.size());
  std::ranges::transform(groups, rows.begin(), summarise_like);
  return rows;
}

void Tally::add_run(const RunRecord& run) {
  for (const PlanRow& row : run.plan) due_.try_emplace({row.run, row.step}, row);
  for (const RankInfo& rank : run.ranks) lacks_a_device_ = lacks_a_device_ || !rank.problem.empty();
}

void Tally::add_case(const CaseRecord& finished) {
  due_.erase({finished.run, finished.step});
  std::set<std::tuple<int, int, Status>> counted;
  for (const Measurement& m : finished.measurements) {
    if (m.status == Status::ok && is_telemetry(m.metric)) continue;  // it verifies nothing
    if (counted.emplace(m.rank, m.peer_rank, m.status).second) ++counts_[m.status];
  }
}

Count Tally::count(Status status) const {
  return counts_.contains(status) ? counts_.at(status) : 0;
}

Count Tally::failures() const {
  Count total = 0;
  for (const auto& [status, count] : counts_) total += is_failure(status) ? count : 0;
  return total;
}

std::vector<PlanRow> Tally::missing() const {
  std::vector<PlanRow> rows;
  rows.reserve(due_.size());
  for (const auto& [key, row] : due_) rows.push_back(row);
  return rows;
}

int Tally::exit_code() const {
  if (failures() > 0 || (lacks_a_device_ && !is_empty())) return exit_failed;
  return is_complete() && count(Status::ok) > 0 ? exit_passed : exit_incomplete;
}

}  // namespace shakedown
