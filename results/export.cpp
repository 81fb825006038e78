#include "results/export.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <ostream>
#include <set>

#include "core/base/text.hpp"
#include "results/json.hpp"
#include "results/run_file.hpp"

namespace shakedown {
namespace {

template <typename Field>
std::string csv_cell(const Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    return std::string(name_of(field));
  } else if constexpr (std::is_same_v<Field, std::string>) {
    return csv_text(field);
  } else {
    return std::isfinite(field) ? fmt::format("{}", field) : "";
  }
}

class CsvWriter : public ResultSink {
 public:
  explicit CsvWriter(std::ostream& out) : out_(out) {}

  bool is_complete() const { return due_.empty(); }

  void add_run(const RunRecord& run) override {
    for (const PlanRow& row : run.plan) due_.emplace(row.run, row.step);
    if (std::exchange(has_header_, true)) return;
    write_row({}, [](const char* name, const auto& /*field*/) { return name; });
  }

  void add_case(const CaseRecord& finished) override {
    due_.erase({finished.run, finished.step});
    for (const Measurement& measurement : finished.measurements) {
      write_row(measurement,
                [](const char* /*name*/, const auto& field) { return csv_cell(field); });
    }
  }

 private:
  template <typename Cell>
  void write_row(const Measurement& measurement, const Cell& cell) {
    std::string row;
    Measurement::fields(measurement, [&]<typename Field>(const char* name, const Field& field) {
      if constexpr (!std::is_same_v<Field, std::vector<double>>) (row += cell(name, field)) += ',';
    });
    row.back() = '\n';
    out_ << row;
  }

  std::ostream& out_;
  std::set<std::pair<std::string, int>> due_;
  bool has_header_ = false;
};

class JsonWriter : public ResultSink {
 public:
  explicit JsonWriter(std::ostream& out) : out_(out) {}

  void add_run(const RunRecord& run) override {
    tally_.add_run(run);
    runs_.push_back(record_json(run.info));
    for (const RankInfo& rank : run.ranks) ranks_.push_back(record_json(rank));
    for (const InventoryRow& row : run.inventory) inventory_.push_back(record_json(row));
  }

  void add_case(const CaseRecord& finished) override {
    tally_.add_case(finished);
    for (const Measurement& measurement : finished.measurements) {
      is_open_ ? static_cast<void>(out_ << ",\n") : open();
      out_ << json_text(record_json(measurement));
    }
  }

  void close() {
    if (!is_open_) open();
    out_ << "\n],\n\"inventory\":" << json_text(inventory_) << ",\n\"status\":\""
         << (tally_.is_complete() ? "complete" : "partial") << '"';
  }

 private:
  void open() {
    is_open_ = true;
    out_ << fmt::format(
        "{{\"format_version\":{},\n\"runs\":{},\n\"ranks\":{},\n\"measurements\":[\n",
        format_version, json_text(runs_), json_text(ranks_));
  }

  std::ostream& out_;
  Json runs_ = Json::array();
  Json ranks_ = Json::array();
  Json inventory_ = Json::array();
  Tally tally_;
  bool is_open_ = false;
};

/// The elements of "series".
class SeriesWriter : public ResultSink {
 public:
  explicit SeriesWriter(std::ostream& out) : out_(out) {}

  void add_run(const RunRecord& /*run*/) override {}
  void add_case(const CaseRecord& finished) override {
    if (finished.series.empty()) return;
    // Devices of different models may have run different sizes.
    std::map<int, const Measurement*> row_of;
    for (const Measurement& row : finished.measurements) row_of.emplace(row.rank, &row);
    for (const Series& series : finished.series) {
      const Measurement* const row = row_of[series.rank];
      if (row == nullptr) continue;
      Json object{{"run", finished.run},
                  {"benchmark", row->benchmark},
                  {"params", params_json(Params::decode(row->params))},
                  {"rank", series.rank},
                  {"host", series.host},
                  {"device", series.device}};
      object.update(record_json(series.trace));
      out_ << std::exchange(separator_, ",\n") << json_text(object);
    }
  }

 private:
  std::ostream& out_;
  const char* separator_ = "\n";
};

}  // namespace

std::string csv_text(const std::string& text) {
  std::string safe = valid_utf8(text);
  if (!safe.empty() && formula_starts.find(safe.front()) != std::string_view::npos)
    safe.insert(0, "'");
  // Outside quotes, `import` trims blanks and takes a curly quote for a quote.
  const auto is_plain = [](char letter) { return letter > ' ' && letter <= '~'; };
  const bool has_plain_ends = safe.empty() || (is_plain(safe.front()) && is_plain(safe.back()));
  if (has_plain_ends && safe.find_first_of(",;\"\r\n\t") == std::string::npos) return safe;
  std::string quoted = "\"";
  for (const char letter : safe) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

bool export_csv(const std::string& path, std::ostream& out) {
  CsvWriter writer(out);
  read_results(path, writer);
  return writer.is_complete();
}

void export_json(const std::string& path, std::ostream& out) {
  JsonWriter writer(out);
  read_results(path, writer);
  writer.close();
  // A second pass, as neither list is held in memory.
  out << ",\n\"series\":[";
  SeriesWriter series(out);
  read_results(path, series);
  out << "]}\n";
}

}  // namespace shakedown
