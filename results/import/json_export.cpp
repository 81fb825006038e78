#include "results/import/json_export.hpp"

#include <fmt/format.h>

#include <charconv>
#include <istream>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/base/enum_names.hpp"
#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "results/fleet.hpp"
#include "results/import/cells.hpp"
#include "results/import/text_source.hpp"

namespace shakedown::importing {
namespace {

class SourceBuffer : public std::streambuf {
 public:
  explicit SourceBuffer(const std::string& path) : source_(path) {}

 private:
  int_type underflow() override {
    block_ = source_.next_block();
    setg(block_.data(), block_.data(), block_.data() + block_.size());
    return block_.empty() ? traits_type::eof() : traits_type::to_int_type(block_.front());
  }

  TextSource source_;
  std::string block_;
};

/// A member of a record. Null is the empty text.
struct Member {
  std::string text;
  std::vector<double> numbers;
};

/// The export is an object of lists of records, whose members go at most one level deeper.
class ExportReader {
 public:
  ExportReader(const std::string& path, Collection& collection)
      : path_(path), collection_(collection) {}

  // What nlohmann's SAX parser calls.
  bool null() { return scalar(""); }
  bool boolean(bool value) { return scalar(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return scalar(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return scalar(std::to_string(value)); }
  bool number_float(double value, const std::string& text) {
    return scalar(is_in_params() ? fmt::format("{}", value) : text);
  }
  bool string(std::string& text) { return scalar(text); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_array(std::size_t /*size*/) { return descend(depth_ != in_list); }
  bool end_array() { return --depth_ > 0; }
  bool start_object(std::size_t /*size*/) { return descend(depth_ != in_file); }
  bool end_object() {
    if (is_in_params()) members_[key_].text = std::exchange(params_, {}).encode();
    if (--depth_ == in_list) take_record();
    return true;
  }
  bool key(std::string& name) {
    if (depth_ == in_file) list_ = name;
    if (depth_ == in_file) index_ = 0;
    if (depth_ == in_record) members_[key_ = name] = {};
    if (depth_ == in_member) parameter_ = name;
    return true;
  }
  bool parse_error(std::size_t /*byte*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) const {
    constexpr Count longest = 200;
    const std::string_view cause = error.what();
    throw InputError(path_, std::string(cause.substr(cause.find("] ") + 2, longest)));
  }

  void finish() {
    if (!has_version_ || (status_ != "complete" && status_ != "partial")) throw foreign();
    for (auto& [id, run] : runs_) {
      if (run.info.id.empty()) throw InputError(path_, "`runs` lacks the run " + quote_field(id));
      if (status_ == "partial") mark_untested(run);
      collection_.describe(std::move(run));
    }
    if (status_ == "partial") collection_.warn(partial_reason);
  }

 private:
  static constexpr int in_file = 1, in_list = 2, in_record = 3, in_member = 4;
  static constexpr const char* partial_reason =
      "the results were partial when they were exported, and do not say which cases were not run";

  /// The export has no plan to show what is missing.
  static void mark_untested(RunRecord& run) {
    std::set<std::string> hosts;
    for (const RankInfo& rank : run.ranks) hosts.insert(rank.host);
    for (const std::string& host : hosts)
      run.inventory.push_back(
          {run.info.id, host, -1, note::component, note::untested, partial_reason});
  }

  InputError foreign() const { return {path_, "is JSON, but not what `shakedown export` writes"}; }
  InputError error(const std::string& cause) const {
    return {path_, fmt::format("item {} of `{}`: {}", index_, list_, cause)};
  }
  bool is_in_params() const { return depth_ == in_member && key_ == "params"; }

  bool descend(bool is_expected) {
    if (!is_expected || ++depth_ > in_member) throw foreign();
    return true;
  }

  bool scalar(const std::string& text) {
    if (depth_ == in_list) throw foreign();
    if (depth_ == in_record) members_[key_].text = text;
    if (is_in_params()) {
      params_.set(parameter_, text);
    } else if (depth_ == in_member) {
      members_[key_].numbers.push_back(parse_number(text).value_or(no_value));
    }
    if (depth_ == in_file && list_ == "status") status_ = text;
    if (depth_ == in_file && list_ == "format_version") {
      const std::optional<Count> version = parse_count(text);
      if (!version) throw foreign();
      if (*version > format_version) {
        throw InputError(path_, fmt::format("has format_version {}, and this shakedown reads up to "
                                            "{}; use a newer one",
                                            *version, format_version));
      }
      has_version_ = true;
    }
    return true;
  }

  /// Every member must be there: a missing status must not read as ok.
  template <typename Value>
  void read(std::string_view name, Value& value) {
    const auto found = members_.find(name);
    if (found == members_.end()) throw error(fmt::format("it has no `{}`", name));
    const std::string& text = found->second.text;
    bool is_valid = true;
    if constexpr (std::is_same_v<Value, std::string>) {
      value = text;
    } else if constexpr (std::is_same_v<Value, std::vector<double>>) {
      value = std::move(found->second.numbers);
    } else if constexpr (std::is_enum_v<Value>) {
      is_valid = enum_named<Value>(text).has_value();
      value = enum_named<Value>(text).value_or(value);
    } else if (!text.empty()) {  // else it keeps its default
      const auto [rest, code] = std::from_chars(text.data(), text.data() + text.size(), value);
      is_valid = code == std::errc{} && rest == text.data() + text.size();
      if constexpr (std::is_same_v<Value, int>) is_valid = is_valid && parse_index(text);
    }
    if (!is_valid) throw error(fmt::format("its `{}` cannot be {}", name, quote_field(text)));
  }

  template <typename Record>
  Record record() {
    Record whole;
    Record::fields(whole, [&](const char* name, auto& field) { read(name, field); });
    return whole;
  }

  RunRecord& run_named(const std::string& id) {
    if (id.empty()) throw error("it names no run");
    collection_.run_named(id);
    return runs_[id];
  }

  void take_measurement() {
    const auto row = record<Measurement>();
    if (!row.samples.empty() && row.samples.size() != row.count)
      throw error("its `count` is not the number of its `samples`");
    run_named(row.run);
    collection_.add(row, index_, Repeats::exported);
  }

  void take_series() {
    Series series{.trace = record<Trace>()};
    if (series.trace.times.size() != series.trace.values.size())
      throw error("its `times` and `values` differ in number");
    Measurement of_case;
    read("run", of_case.run);
    read("benchmark", of_case.benchmark);
    read("params", of_case.params);
    read("rank", series.rank);
    read("host", series.host);
    read("device", series.device);
    run_named(of_case.run);
    collection_.add_series(of_case.run, of_case.benchmark, of_case.params, std::move(series));
  }

  void take_record() {
    ++index_;
    if (list_ == "measurements") take_measurement();
    if (list_ == "series") take_series();
    if (list_ == "runs") {
      const auto info = record<RunInfo>();
      run_named(info.id).info = info;
    } else if (list_ == "ranks") {
      const auto rank = record<RankInfo>();
      run_named(rank.run).ranks.push_back(rank);
    } else if (list_ == "inventory") {
      const auto fact = record<InventoryRow>();
      run_named(fact.run).inventory.push_back(fact);
    }
    members_.clear();
  }

  const std::string& path_;
  Collection& collection_;
  std::map<std::string, RunRecord> runs_;
  bool has_version_ = false;
  std::string status_;
  int depth_ = 0;
  std::string list_, key_, parameter_;
  Count index_ = 0;
  std::map<std::string, Member, std::less<>> members_;
  Params params_;
};

}  // namespace

bool is_json(const std::string& path) {
  TextSource source(path);
  return trim(source.next_block()).starts_with('{');
}

void read_json_export(const std::string& path, Collection& collection) {
  SourceBuffer buffer(path);
  std::istream stream(&buffer);
  ExportReader reader(path, collection);
  nlohmann::json::sax_parse(stream, &reader);
  reader.finish();
}

}  // namespace shakedown::importing
