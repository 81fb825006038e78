#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "results/import/log.hpp"

namespace shakedown::importing {
namespace {

/// No test's own sweep ends sooner.
constexpr Count least_last_size = mebibyte;

struct Test {
  std::string_view title;
  std::string_view benchmark;
  std::string_view key = {}, value = {};
  bool size_is_a_share = false;  ///< OSU's size is one rank's share of our `bytes`
};

constexpr std::string_view collectives = "parallel.collectives";
constexpr std::string_view message_rate = "parallel.message_rate";
constexpr auto known_tests = std::to_array<Test>({
    {"latency", "parallel.latency"},
    {"bandwidth", "parallel.bandwidth", "direction", "one_way"},
    {"bi-directional bandwidth", "parallel.bandwidth", "direction", "both"},
    {"multiple bandwidth / message rate", message_rate},
    {"barrier latency", collectives, "op", "barrier"},
    {"broadcast latency", collectives, "op", "broadcast"},
    {"reduce latency", collectives, "op", "reduce"},
    {"allreduce latency", collectives, "op", "allreduce"},
    {"reduce_scatter latency", collectives, "op", "reduce_scatter"},
    {"allgather latency", collectives, "op", "allgather", true},
    {"all-to-all personalized exchange latency", collectives, "op", "alltoall", true},
});

/// "# OSU MPI-CUDA Bi-Directional Bandwidth Test v7.4", in lower case.
struct Title {
  explicit Title(const std::string& line) {
    std::vector<std::string> words = words_of(lower_case(line));
    words.erase(std::ranges::find(words, "test"), words.end());
    words.resize(std::max<Count>(words.size(), 3));
    const Count dash = words[2].find('-');
    library = words[2].substr(0, dash);
    if (dash != std::string::npos) accelerator = words[2].substr(dash + 1);
    name = join({words.begin() + 3, words.end()}, " ");
  }

  const Test* known() const {
    const auto* const test = std::ranges::find(known_tests, name, &Test::title);
    if (test == known_tests.end()) return nullptr;
    return library == "mpi" || (library == "nccl" && test->benchmark == collectives) ? test
                                                                                     : nullptr;
  }

  /// For a test that has no twin among ours: "osu.mpi_put_latency".
  std::string own_name() const {
    std::string slug = library + ' ' + name;
    std::ranges::replace_if(slug, [](char c) { return c == '-' || c == '/'; }, ' ');
    return "osu." + join(words_of(slug), "_");
  }

  std::string library, accelerator, name;
};

/// What the comments above the rows have said so far.
struct Table {
  Metric metric = latency_metric("");
  bool has_columns = false;
  bool has_size = true;
  Count column = 0;    ///< of the value
  double divisor = 1;  ///< to our unit
  Count pairs = 0;
};

/// "# Send Buffer on DEVICE (D) and Receive Buffer on HOST (H)"
std::string buffer_in(const std::vector<std::string>& words) {
  std::vector<std::string> ends;
  for (Count i = 1; i < words.size(); ++i) {
    if (words[i - 1] == "on") ends.push_back(lower_case(words[i]));
  }
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  return join(ends, "_to_");
}

void read_comment(const std::string& line, Table& table, Params& params) {
  const std::vector<std::string> words = words_of(std::string_view(line).substr(1));
  if (words.size() < 2) return;
  if (words[0] == "Send" && words[1] == "Buffer") params.set("buffer", buffer_in(words));
  if (words.size() > 2 && words[1] == "pairs:") table.pairs = parse_count(words[2]).value_or(0);
  const bool is_rate = contains(line, "MB/s");
  if ((!is_rate && !contains(line, "(us)")) || contains(line, "=")) return;
  table.has_columns = true;
  table.has_size = words[0] == "Size";
  table.column = table.has_size ? 1 : 0;
  if (contains(line, "Messages/s")) {
    table.metric = rate_metric("Mmessage/s", "");
    table.column = 2;
    table.divisor = 1e6 * static_cast<double>(table.pairs);
  } else if (is_rate) {
    table.metric = bandwidth_metric("");
    table.divisor = 1e3;
  }
}

void describe_subject(const LoggedTest& test, const Title& title, const ImportOptions& options,
                      LogRows& rows) {
  const Test* const known = title.known();
  Measurement& subject = rows.subject;
  subject.benchmark = known != nullptr ? std::string(known->benchmark) : title.own_name();
  subject.device_name = options.device_name;
  subject.backend = !options.backend.empty()      ? options.backend
                    : title.accelerator == "cuda" ? "cuda"
                    : title.accelerator == "rocm" ? "hip"
                                                  : "cpu";
  std::string host = options.host;
  std::string peer = options.peer_host;
  const std::set<std::string> hosts(test.hosts.begin(), test.hosts.end());
  if (hosts.size() > 2) {
    host.clear();
  } else if (!hosts.empty() && (host.empty() || (hosts.size() == 2 && peer.empty()))) {
    host = test.hosts.front();
    peer = host == *hosts.begin() ? *hosts.rbegin() : *hosts.begin();
  }
  if (host.empty() && hosts.empty())
    rows.collection.warn("no host is named, so none can be blamed; give --host or --host-from");
  const bool is_collective = subject.benchmark == collectives;
  const bool has_peer = !peer.empty() && peer != host;
  subject.scope = host.empty() || (has_peer && is_collective) ? Scope::job
                  : has_peer                                  ? Scope::link
                                                              : Scope::node;
  if (subject.scope != Scope::job) subject.host = host;
  if (subject.scope == Scope::link) {
    subject.peer_host = peer;
    subject.link = "inter-node";
  }
  rows.params.set("buffer",
                  title.accelerator.empty() && title.library != "nccl" ? "host" : "device");
  if (known != nullptr && !known->key.empty())
    rows.params.set(std::string(known->key), std::string(known->value));
  if (is_collective) {
    rows.params.set("variant", title.library == "nccl" ? "vendor" : "native");
    rows.params.set("group", subject.scope == Scope::node ? "node" : "job");
  }
}

/// Its two decimals show that a last line with no ending has all of its value.
bool has_whole_value(const LogLine& line, const std::vector<std::string>& words, Count column) {
  if (column >= words.size()) return false;
  const Count point = words[column].find('.');
  return line.is_ended || (point != std::string::npos && words[column].size() - point > 2);
}

}  // namespace

void read_osu_test(const LoggedTest& test, const ImportOptions& options, Collection& collection) {
  const Title title(test.lines.front().text);
  const bool size_is_a_share = title.known() != nullptr && title.known()->size_is_a_share;
  LogRows rows{collection, test.path};
  describe_subject(test, title, options, rows);
  Table table;
  std::optional<Count> last_size;
  bool is_cut = false;
  for (const LogLine& line : test.lines) {
    if (line.text.front() == '#') {
      read_comment(line.text, table, rows.params);
      continue;
    }
    const std::vector<std::string> words = words_of(line.text);
    if (!table.has_columns || !parse_number(words[0])) continue;
    if (!has_whole_value(line, words, table.column)) {
      is_cut = true;
      continue;
    }
    const std::optional<Count> size = table.has_size ? parse_count(words[0]) : least_last_size;
    const std::optional<double> value = parse_number(words[table.column]);
    if (!size || !value)
      throw InputError(test.path, line.number, quote_field(line.text) + " is no row of OSU's");
    if (table.divisor == 0)
      throw InputError(test.path, line.number,
                       "the line that gives the number of pairs is missing");
    last_size = size;
    LogRows of_size = rows;
    if (size_is_a_share && test.hosts.empty()) {
      of_size.params.set("bytes_per_rank", std::to_string(*size));
    } else if (table.has_size) {
      of_size.params.set("bytes",
                         std::to_string(*size * (size_is_a_share ? test.hosts.size() : 1)));
    }
    if (std::ranges::count(words, "Fail") > 0) {
      of_size.add_failure(table.metric, Status::wrong, "it failed validation", line.number);
    } else {
      of_size.add(table.metric, *value / table.divisor, line.number);
    }
  }
  if (test.failure.number != 0) {
    rows.add_failure(table.metric, test.failure);
  } else if (is_cut || !last_size) {
    rows.add_failure(table.metric, Status::crashed, "its log is cut short",
                     test.lines.back().number);
  } else if (*last_size < least_last_size) {
    collection.warn(
        fmt::format("the sizes end at {}; unless -m asked for that, the test was cut short",
                    format_bytes(*last_size)));
  }
}

}  // namespace shakedown::importing
