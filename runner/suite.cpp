#include "runner/suite.hpp"

#include "core/base/text.hpp"
#include "results/toml_file.hpp"

namespace shakedown {
namespace {

/// The keys that both the file and a case may have.
void read_common(const TomlValue& table, Choices& choices) {
  if (const TomlValue* size = table.find("size")) choices.size = size->parsed(parse_size);
  if (const TomlValue* passes = table.find("passes")) choices.passes = passes->parsed(parse_passes);
}

SuiteEntry read_case(const TomlValue& table, const Choices& common, const std::string& folder) {
  table.allow_only({"benchmark", "set", "input", "size", "passes"},
                   " (parameters go in set = { ... })");
  SuiteEntry entry{"", common, table.origin()};
  read_common(table, entry.choices);
  if (const TomlValue* benchmark = table.find("benchmark")) entry.selector = benchmark->text();
  if (const TomlValue* input = table.find("input")) {
    for (const std::string& path : input->texts())
      entry.choices.inputs.push_back(path.starts_with('/') ? path : folder + path);
  }
  if (const TomlValue* set = table.find("set")) {
    if (set->kind != TomlValue::Kind::table)
      set->fail("write the parameters as set = { n = 4096 }");
    for (const TomlValue& parameter : set->children)
      entry.choices.set[lower_case(parameter.key)] = parameter.texts();
  }
  if (entry.selector.empty()) table.fail("the case names no benchmark");
  return entry;
}

std::vector<SuiteEntry> read_cases(const TomlValue& root, const std::string& folder) {
  root.allow_only({"description", "size", "passes", "case"});
  Choices common;
  read_common(root, common);
  const TomlValue* cases = root.find("case");
  if (cases == nullptr) root.fail("the suite has no [[case]]");
  std::vector<SuiteEntry> entries;
  for (const TomlValue& table : cases->tables())
    entries.push_back(read_case(table, common, folder));
  return entries;
}

}  // namespace

std::vector<SuiteEntry> parse_suite(std::string_view text, const std::string& name,
                                    const std::string& folder) {
  return read_cases(parse_toml(text, name), folder);
}

std::vector<SuiteEntry> read_suite(const std::string& path) {
  return read_cases(read_toml(path, "a suite"), path.substr(0, path.rfind('/') + 1));
}

}  // namespace shakedown
