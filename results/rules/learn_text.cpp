#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/text.hpp"
#include "results/rules/learn.hpp"
#include "results/rules/target.hpp"
#include "results/text_table.hpp"

namespace shakedown {
namespace {

constexpr std::string_view lower_letters = "abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view digits = "0123456789";

constexpr std::string_view preface =
    R"(# For: shakedown check RUN.h5 --baseline FILE. It is meant to be edited; see docs/baselines.md.
# A measurement fails if it is worse than `expected` by more than `tolerance`. The most specific rule
# wins, so an exception is one more [[rule]], with hosts = "n[01-02]" and, say, floor = "20 GB/s".
)";

std::string params_toml(const std::string& encoded) {
  const std::string bare_letters = fmt::format("{}{}_", lower_letters, digits);
  constexpr Count most_digits = 18;
  const Params params = Params::decode(encoded);
  std::vector<std::string> entries;
  for (const auto& [key, value] : params.values()) {
    const bool is_bare = !key.empty() && key.find_first_not_of(bare_letters) == std::string::npos;
    const bool is_whole =
        value.size() <= most_digits && value == std::to_string(parse_count(value).value_or(0));
    entries.push_back(fmt::format("{} = {}", is_bare ? key : toml_quoted(key),
                                  is_whole ? value : toml_quoted(value)));
  }
  return entries.empty() ? "{}" : "{ " + join(entries, ", ") + " }";
}

std::string expected_toml(double value, const std::string& unit) {
  if (unit.empty() || unit == "1")
    return fmt::format("expected = {}\n", toml_quoted(fmt::format("{}", value)));
  if (lower_letters.find(lower_case(unit).front()) != std::string_view::npos)
    return fmt::format("expected = {}\n", toml_quoted(fmt::format("{} {}", value, unit)));
  return fmt::format("expected = \"{}\"\nunit = {}\n", value, toml_quoted(unit));
}

std::string rule_toml(const Lesson& lesson) {
  const Category& kind = *lesson.kind;
  std::string text = "\n[[rule]]  # from " + counted(lesson.measurements, "measurement");
  if (!lesson.outliers.empty()) text += ", without " + counted(lesson.outliers.size(), "outlier");
  if (lesson.is_of_slowest_links) text += "; it is the slowest kind of link that sets the rule";
  text += fmt::format("\nbenchmark = {}\nexact_params = {}\n", toml_quoted(kind.benchmark),
                      params_toml(kind.params));
  for (const auto& [key, value] : {std::pair("metric", &kind.metric),
                                   {"backend", &kind.backend},
                                   {"model", &kind.model},
                                   {"link", &kind.link_kind}}) {
    if (!trim(*value).empty()) text += fmt::format("{} = {}\n", key, toml_quoted(*value));
  }
  if (lesson.job_ranks != 0) text += fmt::format("job_ranks = {}\n", lesson.job_ranks);
  return text + expected_toml(lesson.expected, kind.unit) +
         fmt::format("tolerance = \"{}%\"\n", lesson.tolerance_percent);
}

std::string some_of(std::vector<std::string> names) {
  constexpr Count most_named = 10;
  const Count all = names.size();
  names.resize(std::min(all, most_named));
  return join(names, "; ") +
         (all > most_named ? fmt::format("; and {} more", all - most_named) : "");
}

}  // namespace

std::string baseline_toml(const Lessons& lessons, const Fleet& fleet) {
  const std::string& latest = fleet.runs.back().info.time;
  const std::string description =
      fmt::format("Learnt from {} on {}{}", counted(fleet.runs.size(), "run"),
                  counted(fleet.hosts.size(), "node"), latest.empty() ? "" : ", up to " + latest);
  std::string text = fmt::format("{}format_version = {}\ndescription = {}\n", preface,
                                 rules_version, toml_quoted(description));
  for (const Lesson& lesson : lessons.all) text += rule_toml(lesson);
  return text;
}

std::string lessons_text(const Lessons& lessons, const Fleet& fleet) {
  const auto name_of_spot = [&](Spot at) {
    return format_place(fleet.name_of_host(at.host), at.device);
  };
  std::map<std::pair<Spot, Spot>, Count> outliers;
  Count measurements = 0;
  for (const Lesson& lesson : lessons.all) {
    measurements += lesson.measurements;
    for (const Observation* one : lesson.outliers) ++outliers[{one->at, one->peer}];
  }
  std::string text = fmt::format("Learnt {} from {}.\n", counted(lessons.all.size(), "rule"),
                                 counted(measurements, "measurement"));
  std::vector<std::string> names;
  std::ranges::transform(lessons.failed, std::back_inserter(names), name_of_spot);
  if (!names.empty()) text += "Left out, as they failed a case: " + some_of(names) + "\n";
  names.clear();
  for (const auto& [place, count] : outliers) {
    const auto& [at, peer] = place;
    names.push_back(fmt::format("{}{} ({})", name_of_spot(at),
                                peer.host < 0 ? "" : " to " + name_of_spot(peer),
                                counted(count, "measurement")));
  }
  if (!names.empty())
    text += "Left out as outliers, which miss the baseline: " + some_of(names) + "\n";
  return text;
}

}  // namespace shakedown
