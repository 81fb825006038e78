#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/enum_names.hpp"
#include "core/base/text.hpp"
#include "core/io/host_list.hpp"
#include "results/compare/output.hpp"

namespace shakedown {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr Count most_lines_of_a_place = 3;
constexpr Count most_lines = 40;
constexpr Count most_places = 4;

std::string section(const std::string& title, Rows rows, std::string_view alignment,
                    Count header_rows = 0) {
  if (rows.size() == header_rows) return "";
  const Count left_out = rows.size() - std::min(rows.size(), most_lines);
  rows.resize(rows.size() - left_out);
  return title + "\n" + format_table(rows, alignment, "  ") +
         (left_out == 0 ? "" : fmt::format("  and {} more; --format json has all\n", left_out)) +
         "\n";
}

std::string some_of(std::vector<std::string> names) {
  const Count all = names.size();
  names.resize(std::min(all, most_places));
  return join(names, ", ") +
         (all > most_places ? fmt::format(" and {} more", all - most_places) : "");
}

std::string place_text(const Change& change, const Fleet& now) {
  if (change.at.host < 0) return change.kind.scope == Scope::job ? "the job" : "the fleet";
  const auto name = [&](Spot at) { return format_place(now.name_of_host(at.host), at.device); };
  return name(change.at) + (change.peer.host < 0 ? "" : " to " + name(change.peer));
}

std::string case_text(const Category& kind) {
  return std::string(trim(kind.benchmark + " " + kind.params));
}

std::string metric_text(const Category& kind) {
  return std::string(trim(kind.metric + " " + kind.link_kind));
}

std::string differences_text(const Comparison& comparison, const Fleet& now) {
  const auto or_none = [](const std::string& value) { return value.empty() ? "(none)" : value; };
  Rows rows;
  for (const Difference& one : comparison.differences) {
    const bool is_of_all = one.hosts.empty() || one.hosts.size() == now.hosts.size();
    rows.push_back(
        {one.name, fmt::format("{} -> {}{}", or_none(one.old_value), or_none(one.new_value),
                               is_of_all ? "" : "  on " + compress_hosts(one.hosts))});
  }
  return rows.empty()
             ? "No difference in drivers, libraries, firmware or settings is recorded.\n\n"
             : section("Differences in drivers, libraries, firmware and settings", rows, "<<");
}

/// A line for each case and status, however many places it failed in.
std::string failures_text(const std::string& title, const std::vector<Change>& changes,
                          const Fleet& now) {
  std::map<std::pair<std::string, Status>, std::vector<const Change*>> cases;
  for (const Change& one : changes) {
    if (one.status != Status::ok) cases[{case_text(one.kind), one.status}].push_back(&one);
  }
  Rows rows;
  for (const auto& [key, all] : cases) {
    std::vector<std::string> places;
    for (const Change* one : all) places.push_back(place_text(*one, now));
    rows.push_back(
        {some_of(places), key.first, std::string(name_of(key.second)), all.front()->message});
  }
  return section(title, rows, "<<<<");
}

/// The fleet first; then each place, from the one that changed most, with its greatest changes.
std::string speeds_text(const std::string& title, const std::vector<Change>& changes,
                        const Fleet& now) {
  std::vector<std::vector<const Change*>> places(1);
  std::map<std::pair<Spot, Spot>, Count> index_of{{{}, 0}};
  for (const Change& one : changes) {
    if (one.status != Status::ok) continue;
    const auto [entry, is_new] = index_of.try_emplace({one.at, one.peer}, places.size());
    if (is_new) places.emplace_back();
    places[entry->second].push_back(&one);
  }
  Rows rows{{"where", "case", "metric", "old", "new", "unit", "change", "noise", "on"}};
  for (const std::vector<const Change*>& all : places) {
    const bool is_whole = &all == &places.front() || now.hosts.size() == 1;
    const Count shown = is_whole ? all.size() : std::min(all.size(), most_lines_of_a_place);
    for (Count i = 0; i < shown; ++i) {
      const Change& one = *all[i];
      rows.push_back({place_text(one, now), case_text(one.kind), metric_text(one.kind),
                      format_value(one.old_value), format_value(one.new_value), one.kind.unit,
                      fmt::format("{:+.1f}%", 100 * (one.new_value / one.old_value - 1)),
                      fmt::format("{:.1f}%", 100 * one.noise), one.kind.model});
    }
    if (shown < all.size()) rows.push_back({"", fmt::format("and {} more", all.size() - shown)});
  }
  return section(title, rows, "<<<>><>><", 1);
}

std::string absences_text(const std::string& title, const std::vector<Absence>& absences) {
  Rows rows;
  for (const Absence& one : absences) {
    rows.push_back({case_text(one.kind), metric_text(one.kind), one.kind.model,
                    one.places.empty() ? "" : "on " + some_of(one.places), one.reason});
  }
  return section(title, rows, "<<<<<");
}

std::string headline(const Comparison& comparison, const Painter& paint) {
  const std::string basis = fmt::format("{} against {}", counted(comparison.metrics, "metric"),
                                        counted(comparison.old_files, "old file"));
  if (comparison.ruling() == Ruling::fail) {
    return fmt::format("{}: {}, in {}\n", paint(Colour::red, "FAIL"),
                       counted(comparison.regressions.size(), "regression"), basis);
  }
  if (comparison.ruling() == Ruling::pass) {
    return fmt::format("{}: no regression in {}{}\n", paint(Colour::green, "PASS"), basis,
                       comparison.still_failing.empty() ? "" : ", but what failed still fails");
  }
  const std::string label = paint(Colour::yellow, "INCONCLUSIVE");
  if (comparison.metrics > 0)
    return fmt::format("{}: no regression in {}, but some have gone; run those too\n", label,
                       basis);
  return label +
         ": nothing could be compared. The runs need the same cases, sizes and model of "
         "device; for different back ends, use --by backend\n";
}

std::string model_text(const Category& kind) {
  return kind.model.empty() ? kind.backend : fmt::format("{} ({})", kind.backend, kind.model);
}

}  // namespace

std::string comparison_text(const Comparison& comparison, const Fleet& now, const Painter& paint) {
  return differences_text(comparison, now) +
         failures_text("New failures", comparison.regressions, now) +
         speeds_text("Regressions", comparison.regressions, now) +
         speeds_text("Improvements", comparison.improvements, now) +
         failures_text("Still failing", comparison.still_failing, now) +
         absences_text("Gone from the new run", comparison.gone) +
         absences_text("Only in the new run", comparison.added) + headline(comparison, paint);
}

std::string ratios_text(const BackendRatios& ratios) {
  std::string text;
  for (const MeanRatio& mean : ratios.means) {
    const auto is_like = [](const Category* one, const Category* other) {
      return one->backend == other->backend && one->model == other->model;
    };
    Rows rows{{"case", "metric", mean.one->backend, mean.reference->backend, "unit", "speed-up"}};
    for (const auto& [one, reference, speedup] : ratios.ratios) {
      if (!is_like(one.kind, mean.one) || !is_like(reference.kind, mean.reference)) continue;
      rows.push_back({case_text(*one.kind), metric_text(*one.kind), format_value(one.value),
                      format_value(reference.value), one.kind->unit, format_value(speedup)});
    }
    rows.push_back({"geometric mean", "", "", "", "", format_value(mean.speedup)});
    text += printable(model_text(*mean.one) + " against " + model_text(*mean.reference)) + "\n" +
            format_table(rows, "<<>><>", "  ") + "\n";
    if (mean.one->backend == "emu" || mean.reference->backend == "emu")
      text += "The emulator's timings mean nothing.\n";
  }
  if (ratios.ratios.empty()) return "INCONCLUSIVE: " + ratios.advice + "\n";
  if (ratios.unmatched == 0) return text;
  return text + fmt::format("Left out: {} that only one back end has at that size.\n",
                            counted(ratios.unmatched, "metric"));
}

}  // namespace shakedown
