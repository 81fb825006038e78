#include "results/import/log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/text.hpp"
#include "results/import/text_source.hpp"

namespace shakedown::importing {
namespace {

constexpr Count most_lines_of_a_test = 1'000'000;
constexpr std::string_view osu_title = "# OSU ";
constexpr std::string_view nccl_settings = "# nThread ";
constexpr std::string_view nccl_title = "# Collective test starting";
constexpr std::string_view digits = "0123456789";

/// Without the label of `srun --label` or `mpirun --tag-output`.
std::string_view unlabelled(std::string_view line) {
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  line = trim(line);
  const Count colon = line.find(':');
  if (colon == std::string_view::npos || colon == 0) return line;
  const std::string_view label = line.substr(0, colon);
  const bool is_label = label.find_first_not_of(digits) == std::string_view::npos ||
                        label.ends_with("]<stdout>") || label.ends_with("]<stderr>");
  return is_label ? trim(line.substr(colon + 1)) : line;
}

bool tells_of_failure(std::string_view line) {
  constexpr auto signs = std::to_array<std::string_view>({"Test NCCL failure",
                                                          "Test CUDA failure",
                                                          "Test HIP failure",
                                                          "Test failure",
                                                          "Test timeout",
                                                          "DATA VALIDATION ERROR",
                                                          "Segmentation fault",
                                                          "Bus error",
                                                          "core dumped",
                                                          "MPI_ABORT",
                                                          "MPI_Abort",
                                                          "MPI_ERRORS_ARE_FATAL",
                                                          "Fatal error in",
                                                          "BAD TERMINATION",
                                                          "exited on signal",
                                                          "non-zero exit code",
                                                          "exited with non-zero status",
                                                          "Process received signal",
                                                          "srun: error",
                                                          "CANCELLED AT",
                                                          "Job step aborted",
                                                          "lost communication"});
  return line == "Killed" || line == "Terminated" ||
         std::ranges::any_of(signs, [&](std::string_view sign) { return contains(line, sign); });
}

/// Intel MPI lists them under I_MPI_DEBUG: "[0] MPI startup(): RANK PID HOST CORES".
void note_host(std::string_view line, std::vector<std::string>& hosts) {
  constexpr std::string_view lead = "MPI startup():";
  const Count start = line.find(lead);
  if (start == std::string_view::npos) return;
  const std::vector<std::string> words = words_of(line.substr(start + lead.size()));
  if (words.size() < 3 || !parse_count(words[1])) return;
  if (words[0] == "0") hosts.clear();
  if (words[0] == std::to_string(hosts.size())) hosts.push_back(words[2]);
}

}  // namespace

std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  for (line = trim(line); !line.empty(); line = trim(line.substr(words.back().size())))
    words.emplace_back(line.substr(0, line.find_first_of(" \t")));
  return words;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool opens_log(std::string_view line) {
  line = unlabelled(line);
  return line.starts_with(osu_title) || line.starts_with(nccl_settings) ||
         line.starts_with(nccl_title);
}

bool read_log(const std::string& path, const ImportOptions& options, Collection& collection) {
  TextSource source(path);
  LoggedTest test{path};
  std::vector<std::string> hosts;
  const auto finish_test = [&] {
    const bool is_osu = test.lines.front().text.starts_with(osu_title);
    (is_osu ? read_osu_test : read_nccl_test)(test, options, collection);
    test = {path};
  };
  for (std::string_view whole; !(whole = source.next_line()).empty();) {
    const LogLine line{source.line_number(), std::string(unlabelled(whole)),
                       whole.ends_with('\n') || whole.ends_with('\r')};
    if (line.text.empty()) continue;
    const bool follows_title = test.lines.size() == 1 && line.text.starts_with(nccl_settings) &&
                               test.lines.front().text.starts_with(nccl_title);
    if (opens_log(line.text) && !follows_title) {
      if (!test.lines.empty()) finish_test();
      test.hosts = std::exchange(hosts, {});
      test.lines.push_back(line);
    } else if (tells_of_failure(line.text)) {
      if (test.failure.number == 0) test.failure = line;
    } else if (line.text.front() != '#' && digits.find(line.text.front()) == std::string::npos) {
      note_host(line.text, hosts);
    } else if (test.lines.size() == most_lines_of_a_test) {
      throw InputError(path, line.number,
                       fmt::format("one test has over {} lines", most_lines_of_a_test));
    } else if (!test.lines.empty()) {
      test.lines.push_back(line);
    }
  }
  if (test.lines.empty()) return false;
  finish_test();
  return true;
}

void LogRows::add(const Metric& metric, double value, Count line) const {
  // With one rank, or a byte a second, a rate is printed as 0.
  const bool is_possible = value > 0 || (value == 0 && metric.better == Better::higher);
  if (!std::isfinite(value) || !is_possible)
    return add_failure(metric, Status::error, fmt::format("its {} is {}", metric.name, value),
                       line);
  Measurement row = subject;
  row.params = params.encode();
  row.metric = metric.name;
  row.unit = metric.unit;
  row.better = metric.better;
  row.value = value;
  collection.add(row, line, Repeats::samples);
}

void LogRows::add_failure(const Metric& metric, Status status, const std::string& cause,
                          Count line) const {
  Measurement row = subject;
  row.params = params.encode();
  row.metric = metric.name;
  row.unit = metric.unit;
  row.better = metric.better;
  row.status = status;
  row.message = fmt::format("{} ({}:{})", cause, path, line);
  collection.add(row, line, Repeats::samples);
}

void LogRows::add_failure(const Metric& metric, const LogLine& report) const {
  constexpr Count longest_quoted = 200;
  const Status status = contains(report.text, "VALIDATION")     ? Status::wrong
                        : contains(report.text, "Test timeout") ? Status::timeout
                                                                : Status::crashed;
  add_failure(metric, status, printable(report.text.substr(0, longest_quoted)), report.number);
}

}  // namespace shakedown::importing
