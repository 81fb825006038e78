#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "results/import/cells.hpp"
#include "results/import/log.hpp"

namespace shakedown {

std::vector<std::string> nccl_collectives() {
  // A name comes before any that is a part of it.
  return {"allreduce", "allgather", "reduce_scatter", "alltoallv", "alltoall", "broadcast",
          "sendrecv",  "hypercube", "reduce",         "gather",    "scatter"};
}

namespace importing {
namespace {

using Words = std::vector<std::string>;

/// Rates have two decimals, so below this one step is over 4%, and would look like a slow node.
constexpr double least_precise_rate = 0.25;

struct SizeRow {
  Count line = 0;
  Count bytes = 0;
  Count elements = 0;
  std::string type;
  std::string reduction;  ///< empty if there is none
  int root = -1;
  double microseconds = no_value;  ///< these three are out of place
  double algorithm_bandwidth = no_value;
  double bus_bandwidth = no_value;
  std::string wrong;  ///< the count of wrong elements, unless it is 0
  bool is_checked = false;
};

struct Report {
  std::string program;
  std::vector<RankInfo> ranks;
  std::set<std::string, std::less<>> hosts;
  Words columns;
  std::vector<SizeRow> rows;
  const LogLine* bounds = nullptr;  ///< "Out of bounds values", which follows the last row
  const LogLine* too_slow = nullptr;
  Count unread_line = 0;  ///< of the first row that is not whole
};

/// "# Rank 0 [Group 0] Pid 9 on HOST device 0 [BUS] MODEL"
void add_rank(const std::string& line, const Words& words, Report& report) {
  const auto on = std::ranges::find(words, "on");
  const Count bracket = line.find("] ");
  if (words.end() - on < 4 || on[2] != "device" || bracket == std::string::npos) return;
  report.hosts.insert(on[1]);
  report.ranks.push_back({.host = on[1],
                          .device = parse_index(on[3]).value_or(-1),
                          .device_name = std::string(trim(line.substr(bracket + 1)))});
}

/// NCCL_DEBUG writes "HOST:PID:TID [GPU] NCCL INFO ..." into the middle of rows, with no blank.
std::string_view without_debugging(std::string_view line, const Report& report) {
  const Count mark = line.find("] NCCL ");
  if (mark == std::string_view::npos) return line;
  line = line.substr(0, std::min(line.find(':'), mark));
  const Count word = line.rfind(' ') + 1;
  constexpr Count longest_cell = 16;
  for (Count start = word; start < std::min(line.size(), word + longest_cell); ++start) {
    if (report.hosts.contains(line.substr(start))) return line.substr(0, start);
  }
  return line.substr(0, word);
}

/// Nothing unless the words are a whole row. `redop` may be blank, and a time stamp may follow.
std::optional<SizeRow> parse_row(const Words& words, const Words& columns) {
  SizeRow row;
  Count next = 0;
  bool is_in_place = false;
  for (const std::string& column : columns) {
    if (column == "timestamp") break;
    if (next == words.size()) return std::nullopt;
    const std::string& word = words[next++];
    const std::optional<double> number = parse_number(word);
    if (column == "type") {
      row.type = word;
    } else if (column == "redop") {
      next -= number ? 1 : 0;
      if (!number && word != "none") row.reduction = word;
    } else if (word == "N/A" && (column == "#wrong" || column == "error" || column[0] == 'i')) {
      continue;
    } else if (!number) {
      return std::nullopt;
    } else if (column == "size" || column == "count") {
      if (!parse_count(word)) return std::nullopt;
      (column == "size" ? row.bytes : row.elements) = *parse_count(word);
    } else if (column == "root") {
      row.root = parse_index(word).value_or(-1);
    } else if (column == "time" && !is_in_place) {
      row.microseconds = *number;
    } else if (column == "algbw" && !is_in_place) {
      row.algorithm_bandwidth = *number;
    } else if (column == "busbw" && !std::exchange(is_in_place, true)) {
      row.bus_bandwidth = *number;
    } else if (column == "#wrong" || column == "error") {
      // The older `error` is the largest difference, which rounding makes more than 0.
      if (column == "#wrong" ? *number != 0 : !std::isfinite(*number)) row.wrong = word;
      row.is_checked = true;
    }
  }
  return row;
}

void read_comment(const LogLine& line, Report& report) {
  const Words words = words_of(std::string_view(line.text).substr(1));
  if (words.size() < 4) return;
  if (words[0] == "Collective" && words[2] == "starting:") report.program = words[3];
  if (words[0] == "Rank") add_rank(line.text, words, report);
  if (words[0] == "size" && contains(line.text, "busbw")) report.columns = words;
  const bool has_failed = words.back() == "FAILED";
  if (contains(line.text, "Out of bounds values") && (has_failed || words.back() == "OK"))
    report.bounds = &line;
  if (contains(line.text, "Avg bus bandwidth") && has_failed) report.too_slow = &line;
}

Report parse_report(const LoggedTest& test) {
  Report report;
  Words pending;
  Count pending_line = 0;
  const auto give_up_pending = [&] {
    if (!pending.empty() && report.unread_line == 0) report.unread_line = pending_line;
    pending.clear();
  };
  for (const LogLine& line : test.lines) {
    if (line.text.front() == '#') {
      read_comment(line, report);
      continue;
    }
    const Words words = words_of(without_debugging(line.text, report));
    if (words.empty() || !parse_number(words[0]) || report.columns.empty() ||
        report.bounds != nullptr) {
      continue;
    }
    // A row opens with two numbers and a type, and the rest of a broken one with three numbers.
    if (words.size() > 2 && !parse_number(words[2])) give_up_pending();
    if (pending.empty()) pending_line = line.number;
    pending.insert(pending.end(), words.begin(), words.end());
    if (std::optional<SizeRow> row = parse_row(pending, report.columns)) {
      row->line = pending_line;
      report.rows.push_back(std::move(*row));
      pending.clear();
    } else if (pending.size() > report.columns.size()) {
      give_up_pending();
    }
  }
  give_up_pending();
  return report;
}

std::string collective_named_in(std::string_view text) {
  const auto letters_of = [](std::string_view name) {
    std::string letters = lower_case(name);
    std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-'; });
    return letters;
  };
  const std::string letters = letters_of(text.substr(text.rfind('/') + 1));
  for (const std::string& name : nccl_collectives()) {
    if (contains(letters, letters_of(name))) return name;
  }
  return "";
}

/// `count` is of one rank's share where the collective has shares.
std::string collective_shown_by(const Report& report) {
  static const std::map<std::string, Count> element_bytes{
      {"int8", 1},   {"uint8", 1}, {"half", 2},  {"bfloat16", 2}, {"int32", 4},
      {"uint32", 4}, {"float", 4}, {"int64", 8}, {"uint64", 8},   {"double", 8}};
  if (report.rows.empty() || report.ranks.size() < 2) return "";
  const SizeRow& row = report.rows.back();
  if (!element_bytes.contains(row.type) || row.bytes == 0) return "";
  const bool has_shares = row.elements * element_bytes.at(row.type) != row.bytes;
  if (!row.reduction.empty())
    return row.root >= 0 ? "reduce" : has_shares ? "reduce_scatter" : "allreduce";
  if (!has_shares) return row.root >= 0 ? "broadcast" : "sendrecv";
  const bool has_redop = std::ranges::count(report.columns, "redop") > 0;
  return row.root < 0 && !has_redop ? "allgather" : "";
}

std::string collective_of(const Report& report, const LoggedTest& test,
                          const ImportOptions& options) {
  for (const std::string& name : {collective_named_in(report.program), collective_shown_by(report),
                                  options.collective, collective_named_in(test.path)}) {
    if (!name.empty()) return name;
  }
  if (report.rows.empty()) return "";
  throw InputError(test.path, test.lines.front().number,
                   "the log does not say which collective it ran; give --op");
}

double bus_factor(const std::string& collective, Count ranks) {
  const double others = 1 - 1 / static_cast<double>(ranks);
  if (collective == "allreduce") return 2 * others;
  const bool moves_all = collective == "broadcast" || collective == "reduce" ||
                         collective == "sendrecv" || collective == "hypercube";
  return moves_all ? 1 : others;
}

/// The node, if the test ran on one; or the one that failed before the ranks were listed.
std::string host_of(const Report& report, const LoggedTest& test, const ImportOptions& options) {
  if (report.hosts.size() > 1) return "";
  if (!options.host.empty()) return options.host;
  if (!report.hosts.empty()) return *report.hosts.begin();
  const std::string host = test.failure.text.substr(0, test.failure.text.find(": Test "));
  return host == test.failure.text || contains(host, " ") ? "" : host;
}

void describe_subject(const Report& report, const LoggedTest& test, const ImportOptions& options,
                      LogRows& rows) {
  Measurement& subject = rows.subject;
  subject.benchmark = "parallel.collectives";
  subject.host = host_of(report, test, options);
  subject.scope = subject.host.empty() ? Scope::job : Scope::node;
  subject.device_name = report.ranks.empty() ? options.device_name : report.ranks[0].device_name;
  const bool is_amd = contains(subject.device_name, "AMD") || contains(test.failure.text, "HIP");
  subject.backend = !options.backend.empty() ? options.backend : is_amd ? "hip" : "cuda";
  std::set<std::pair<std::string, int>> seen;
  std::map<std::string, int> ranks_on;
  for (RankInfo rank : report.ranks) {
    // With a cgroup for each task, every rank has device 0.
    const int place = ranks_on[rank.host]++;
    if (!seen.emplace(rank.host, rank.device).second) rank.device = place;
    if (!subject.host.empty()) rank.host = subject.host;
    rank.backend = subject.backend;
    rows.collection.add_device(rank);
  }
  rows.params = Params({{"buffer", "device"},
                        {"group", subject.host.empty() ? "job" : "node"},
                        {"variant", "vendor"}});
}

void add_size(const SizeRow& row, const Report& report, bool all_are_suspect, LogRows rows) {
  const Metric bandwidth = bandwidth_metric("");
  rows.params.set("bytes", std::to_string(row.bytes));
  if (row.type != "float") rows.params.set("type", row.type);
  if (!row.reduction.empty() && row.reduction != "sum") rows.params.set("redop", row.reduction);
  if (row.root > 0) rows.params.set("root", std::to_string(row.root));
  if (!row.wrong.empty())
    return rows.add_failure(bandwidth, Status::wrong, "its wrong elements: " + row.wrong, row.line);
  if (all_are_suspect) {
    return rows.add_failure(bandwidth, Status::wrong, "the test had values out of bounds",
                            report.bounds->number);
  }
  if (row.bytes == 0) return;
  double algorithm = row.algorithm_bandwidth;
  double bus = row.bus_bandwidth;
  if (algorithm < least_precise_rate && row.microseconds > 0 && !report.ranks.empty()) {
    algorithm = static_cast<double>(row.bytes) / row.microseconds / 1e3;
    bus = algorithm * bus_factor(rows.params.text("op"), report.ranks.size());
  }
  rows.add(bandwidth, bus, row.line);
  rows.add({"algorithm_bandwidth", bandwidth.unit}, algorithm, row.line);
  if (std::ranges::count(report.columns, "time") > 0)  // and not `cputime`
    rows.add(latency_metric(""), row.microseconds, row.line);
}

}  // namespace

void read_nccl_test(const LoggedTest& test, const ImportOptions& options, Collection& collection) {
  const Report report = parse_report(test);
  const bool has_ended = report.bounds != nullptr;
  const bool is_wrong = has_ended && report.bounds->text.ends_with("FAILED");
  if (has_ended && !is_wrong && test.failure.number == 0 &&
      (report.unread_line != 0 || report.rows.empty())) {
    throw InputError(test.path,
                     report.unread_line != 0 ? report.unread_line : report.bounds->number,
                     "this is no whole row under the columns of nccl-tests; if other output has "
                     "broken into it, take that out");
  }
  LogRows rows{collection, test.path};
  describe_subject(report, test, options, rows);
  if (const std::string op = collective_of(report, test, options); !op.empty())
    rows.params.set("op", op);
  const bool names_wrong_rows =
      std::ranges::any_of(report.rows, [](const SizeRow& row) { return !row.wrong.empty(); });
  for (const SizeRow& row : report.rows) add_size(row, report, is_wrong && !names_wrong_rows, rows);
  if (!report.rows.empty() && std::ranges::none_of(report.rows, &SizeRow::is_checked))
    collection.warn("nccl-tests did not check its results; -c 1 makes it");

  const Metric bandwidth = bandwidth_metric("");
  if (is_wrong && !report.rows.empty()) return;
  if (report.too_slow != nullptr) {
    rows.add_failure(bandwidth, Status::error, "it was below NCCL_TESTS_MIN_BW",
                     report.too_slow->number);
  } else if (test.failure.number != 0) {
    rows.add_failure(bandwidth, test.failure);
  } else if (!has_ended || is_wrong) {
    rows.add_failure(bandwidth, is_wrong ? Status::wrong : Status::crashed,
                     is_wrong ? "the test had values out of bounds" : "its log is cut short",
                     test.lines.back().number);
  }
}

}  // namespace importing
}  // namespace shakedown
