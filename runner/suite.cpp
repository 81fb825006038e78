#include "runner/suite.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/io/line_reader.hpp"

namespace shakedown {
namespace {

constexpr Count largest_suite = mebibyte;
/// toml++ recurses once for each part of a dotted key, without a limit.
constexpr std::ptrdiff_t most_dots_in_a_line = 2000;

class SuiteParser {
 public:
  SuiteParser(const std::string& name, const std::string& folder) : name_(name), folder_(folder) {}

  std::vector<SuiteEntry> parse(const toml::table& root) const {
    Choices common;
    const toml::node* cases = nullptr;
    for (const auto& [key, value] : root) {
      const std::string name = lower_case(key.str());
      if (name == "case") {
        if (cases != nullptr) fail(value, "write every [[case]] in the same way");
        cases = &value;
      } else if (!read_common(name, value, common) && name != "description") {
        fail(value, unknown_name("key", key.str(), {"description", "size", "passes", "case"}));
      }
    }
    if (cases == nullptr) throw InputError(name_, 1, "the suite has no [[case]]");
    if (!cases->is_array_of_tables())
      fail(*cases, "write each case under [[case]], with two brackets");
    std::vector<SuiteEntry> entries;
    for (const toml::node& entry : *cases->as_array())
      entries.push_back(parse_case(*entry.as_table(), common));
    return entries;
  }

 private:
  [[noreturn]] void fail(const toml::node& at, const std::string& cause) const {
    throw InputError(name_, at.source().begin.line, cause);
  }

  std::string text_of(const toml::node& value) const {
    if (const auto* text = value.as_string()) return text->get();
    if (const auto* whole = value.as_integer()) return std::to_string(whole->get());
    if (const auto* real = value.as_floating_point()) return fmt::format("{}", real->get());
    fail(value, "expected a number, or a text in quotes");
  }

  std::vector<std::string> texts_of(const toml::node& value) const {
    if (!value.is_array()) return {text_of(value)};
    if (value.as_array()->empty()) fail(value, "the list is empty");
    std::vector<std::string> texts;
    for (const toml::node& element : *value.as_array()) texts.push_back(text_of(element));
    return texts;
  }

  /// The keys that both the file and a case may have.
  bool read_common(const std::string& key, const toml::node& value, Choices& choices) const {
    if (key != "size" && key != "passes") return false;
    const std::string text = text_of(value);
    try {
      if (key == "size") choices.size = parse_size(text);
      if (key == "passes") choices.passes = parse_passes(text);
    } catch (const UsageError& error) {
      fail(value, error.what());
    }
    return true;
  }

  SuiteEntry parse_case(const toml::table& table, const Choices& common) const {
    SuiteEntry entry{"", common, fmt::format("{}:{}", name_, table.source().begin.line)};
    for (const auto& [key, value] : table) {
      const std::string name = lower_case(key.str());
      if (name == "benchmark") {
        entry.selector = text_of(value);
      } else if (name == "input") {
        for (const std::string& path : texts_of(value)) {
          entry.choices.inputs.push_back(path.starts_with('/') ? path : folder_ + path);
        }
      } else if (name == "set") {
        if (!value.is_table()) fail(value, "write the parameters as set = { n = 4096 }");
        for (const auto& [parameter, values] : *value.as_table()) {
          entry.choices.set[lower_case(parameter.str())] = texts_of(values);
        }
      } else if (!read_common(name, value, entry.choices)) {
        fail(value,
             unknown_name("key", key.str(), {"benchmark", "set", "input", "size", "passes"}) +
                 " (parameters go in set = { ... })");
      }
    }
    if (entry.selector.empty()) fail(table, "the case names no benchmark");
    return entry;
  }

  const std::string& name_;
  const std::string& folder_;
};

}  // namespace

std::vector<SuiteEntry> parse_suite(std::string_view text, const std::string& name,
                                    const std::string& folder) {
  try {
    return SuiteParser(name, folder).parse(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw InputError(name, error.source().begin.line, printable(error.description()));
  }
}

std::vector<SuiteEntry> read_suite(const std::string& path) {
  LineReader reader(path);
  std::string text;
  while (const std::optional<std::string_view> line = reader.next()) {
    (text += *line) += '\n';
    if (text.size() > largest_suite)
      throw reader.error("a suite can have " + format_bytes(largest_suite) + " at most");
    if (std::ranges::count(*line, '.') > most_dots_in_a_line)
      throw reader.error("the line has too many dots; split it");
  }
  return parse_suite(text, path, path.substr(0, path.rfind('/') + 1));
}

}  // namespace shakedown
