#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "results/import/import.hpp"

namespace shakedown::importing {

/// A rank or a peer's rank that is still to be numbered.
inline constexpr int unnumbered = -2;

/// What it means if a file gives one measurement more than once.
enum class Repeats : std::uint8_t {
  exported,  ///< we wrote the file, and it is taken as it is
  samples,
  mistake,
};

/// All that the files hold, at 128 bytes for each measurement, until it can be put in order.
class Collection {
 public:
  Collection(RunInfo stamp, std::vector<std::string> paths);

  /// These concern the first of the paths whose file has not ended. Rows that name no run share one
  /// with those of earlier files, unless they measure again what that run has.
  void add(const Measurement& measurement, Count line, Repeats repeats);
  /// One that took part, and may have no row of its own.
  void add_device(const RankInfo& device);
  void add_series(const std::string& run, const std::string& benchmark, const std::string& params,
                  Series series);
  /// Its index. Runs keep the order in which they are first named.
  int run_named(const std::string& id);
  /// In place of what would be made of the stamp and the run's rows.
  void describe(RunRecord run);
  void warn(const std::string& text);
  void end_file();

  Imported give(ResultSink& sink) &&;

 private:
  using Text = int;  // in texts_
  using RowIndex = std::uint32_t;
  using Rows = std::vector<RowIndex>;

  struct Row {
    int run, attempt;
    Text backend, benchmark, params, metric, unit, host, device_name, peer_host, link, message;
    int rank, device, peer_rank, peer_device;
    std::uint32_t file, line;
    std::uint8_t better, scope, status;
    Repeats repeats;
    std::uint32_t samples;  // in samples_
    double value, min, max, stddev;
    Count count;
  };
  struct Hash {
    template <std::size_t length>
    std::uint64_t operator()(const std::array<int, length>& key) const noexcept {
      std::uint64_t hash = 0;
      for (const int part : key) {
        hash = (hash ^ static_cast<std::uint32_t>(part)) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 32U;
      }
      return hash;
    }
  };
  struct Place {
    Text backend = 0, device_name = 0;
    int rank = unnumbered;
  };
  using PlaceKey = std::array<int, 4>;  // run, host, device, and the rank as it was given
  struct Warning {
    std::string text;
    Count first_file, last_file, files = 1;
  };

  // collection.cpp
  Text text_of(const std::string& text, Text likely = 0);
  int run_for_unnamed_rows();
  void number_ranks();
  std::vector<std::string> record_warnings();
  // collection_steps.cpp
  InputError clash(const Row& later, const Row& earlier, const std::string& cause) const;
  std::vector<Rows> rows_by_case() const;
  void check_metrics_agree(const Rows& rows) const;
  void settle_repeat(const Row& repeat, Row& first);
  void settle_repeats(Rows& rows);
  void put_main_metric_first(Rows& rows) const;
  std::vector<std::span<const RowIndex>> steps_of(Rows& rows) const;
  void fill(Measurement& measurement, const Row& row) const;
  void fill(CaseRecord& step, std::span<const RowIndex> rows);

  RunInfo stamp_;
  std::vector<std::string> paths_;
  std::vector<int> run_of_file_;  // of its first row, for each file that has ended
  Count first_row_of_file_ = 0;
  std::vector<RankInfo> devices_of_file_;

  std::deque<Row> rows_;
  std::deque<std::vector<double>> samples_ =
      std::deque<std::vector<double>>(1);  // the first is empty
  std::deque<std::string> texts_ = {""};   // the first is empty
  std::unordered_map<std::string_view, Text> text_indices_;
  std::map<std::array<int, 3>, std::vector<Series>> series_;  // by run, benchmark and params
  std::unordered_map<PlaceKey, Place, Hash> places_;
  std::vector<Warning> warnings_;
  std::map<std::string, Count> warning_indices_;

  std::vector<RunRecord> runs_;
  std::unordered_map<std::string, int> run_indices_;
  std::vector<bool> is_described_;
  std::vector<int> unnamed_runs_;
  Count first_open_run_ = 0;                           // of unnamed_runs_
  std::unordered_map<std::uint64_t, Count> next_run_;  // of unnamed_runs_, by case and place
};

}  // namespace shakedown::importing
