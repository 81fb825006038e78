#include "slurm/sbatch_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/io/fields.hpp"

namespace shakedown::slurm {
namespace {

constexpr Count minutes_in_hour = 60;
constexpr Count minutes_in_day = 24 * minutes_in_hour;

/// Each is a letter and then its long name.
constexpr std::string_view short_forms =
    "Aaccount aarray Bextra-node-info bbegin Cconstraint ccpus-per-task Dchdir ddependency eerror "
    "Fnodefile Ggpus Hhold iinput Jjob-name kno-kill Llicenses Mclusters mdistribution Nnodes "
    "nntasks Oovercommit ooutput ppartition Qquiet qqos Score-spec soversubscribe ttime vverbose "
    "wnodelist xexclude";
/// These never take the next word as their value.
constexpr std::string_view flags =
    "contiguous exclusive get-user-env hold ignore-pbs nice no-kill no-requeue overcommit "
    "oversubscribe parsable propagate quiet reboot requeue spread-job test-only use-min-nodes "
    "verbose";
constexpr std::string_view acted_on =
    "account array clusters exclude exclusive gpu-bind gpus gpus-per-node gpus-per-socket "
    "gpus-per-task gres job-name mem mem-per-cpu mem-per-gpu no-requeue nodefile nodelist nodes "
    "ntasks ntasks-per-gpu ntasks-per-node output oversubscribe partition quiet reservation signal "
    "test-only time wait wrap";

bool is_among(std::string_view list, std::string_view name) {
  return std::ranges::count(split(list, ' '), name) > 0;
}

std::string long_name(char letter) {
  for (const std::string& form : split(short_forms, ' ')) {
    if (form.front() == letter) return form.substr(1);
  }
  throw UsageError(fmt::format("unknown option {}", quote_field(std::string{'-', letter})));
}

void refuse_abbreviation(const std::string& name) {
  if (is_among(acted_on, name)) return;
  for (const std::string& whole : split(acted_on, ' ')) {
    if (whole.starts_with(name))
      throw UsageError(fmt::format("spell --{} out; did you mean --{}?", name, whole));
  }
}

std::optional<Count> whole_number(std::string_view text) {
  constexpr Count most_digits = 8;
  const bool is_plain =
      text.size() <= most_digits && text.find_first_not_of("0123456789") == std::string_view::npos;
  return is_plain ? parse_count(text) : std::nullopt;
}

}  // namespace

SbatchOptions::SbatchOptions(const std::vector<std::string>& words) {
  for (Count i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word.size() < 2 || word.front() != '-' || word == "--" || word.starts_with("--=")) {
      throw UsageError(fmt::format("{} is no option of sbatch; the command to run goes after --",
                                   quote_field(word)));
    }
    Entry entry;
    if (word.starts_with("--")) {
      const Count equals = std::min(word.find('='), word.size());
      entry.name = word.substr(2, equals - 2);
      if (equals < word.size()) entry.value = word.substr(equals + 1);
      refuse_abbreviation(entry.name);
    } else {
      entry.name = long_name(word[1]);
      if (word.size() > 2) entry.value = word.substr(2);
    }
    const bool value_follows = i + 1 < words.size() && !words[i + 1].starts_with('-');
    if (!entry.value && !is_among(flags, entry.name) && value_follows) entry.value = words[++i];
    set(entry.name, entry.value);
  }
}

bool SbatchOptions::has(std::string_view name) const {
  return std::ranges::count(entries_, name, &Entry::name) > 0;
}

bool SbatchOptions::has_any(std::initializer_list<std::string_view> names) const {
  return std::ranges::any_of(names, [&](std::string_view name) { return has(name); });
}

std::string SbatchOptions::value(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  return found == entries_.end() ? "" : found->value.value_or("");
}

void SbatchOptions::set(const std::string& name, std::optional<std::string> value) {
  erase(name);
  entries_.push_back({name, std::move(value)});
}

void SbatchOptions::set_default(const std::string& name, std::optional<std::string> value) {
  if (!has(name)) set(name, std::move(value));
}

void SbatchOptions::add_defaults(const SbatchOptions& defaults) {
  for (const Entry& entry : defaults.entries_) set_default(entry.name, entry.value);
}

void SbatchOptions::erase(std::string_view name) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.name == name; });
}

std::vector<std::string> SbatchOptions::words() const {
  std::vector<std::string> words;
  words.reserve(entries_.size());
  for (const Entry& entry : entries_)
    words.push_back("--" + entry.name + (entry.value ? "=" + *entry.value : ""));
  return words;
}

std::optional<Seconds> parse_time_limit(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  if (lower == "infinite" || lower == "unlimited") return Seconds(0);
  if (lower.find_first_of("smh") != std::string::npos) return parse_duration(lower);

  const Count dash = lower.find('-');
  const bool has_days = dash != std::string::npos;
  std::vector<std::string> fields = split(has_days ? lower.substr(dash + 1) : lower, ':');
  if (fields.empty() || fields.size() > 3) return std::nullopt;
  if (!has_days && fields.size() < 3) fields.insert(fields.begin(), "0");
  fields.resize(3, "0");
  fields.insert(fields.begin(), has_days ? lower.substr(0, dash) : "0");
  constexpr std::array<Count, 4> seconds_in{minutes_in_day * 60, minutes_in_hour * 60, 60, 1};
  Count seconds = 0;
  for (Count i = 0; i < fields.size(); ++i) {
    const std::optional<Count> number = whole_number(fields[i]);
    if (!number) return std::nullopt;
    seconds += *number * seconds_in[i];
  }
  return Seconds(seconds);
}

std::string format_time_limit(Seconds limit) {
  constexpr double a_year = 365 * minutes_in_day;
  const auto minutes = static_cast<Count>(std::min(std::ceil(limit.count() / 60), a_year));
  const std::string days =
      minutes >= minutes_in_day ? fmt::format("{}-", minutes / minutes_in_day) : "";
  return fmt::format("{}{:02}:{:02}:00", days, minutes % minutes_in_day / minutes_in_hour,
                     minutes % minutes_in_hour);
}

std::optional<Count> count_gpus(std::string_view text) {
  std::optional<Count> total;
  for (const std::string& kind : split(text, ',')) {
    const std::optional<Count> count = whole_number(kind.substr(kind.rfind(':') + 1));
    if (!count) return std::nullopt;
    total = total.value_or(0) + *count;
  }
  return total;
}

}  // namespace shakedown::slurm
