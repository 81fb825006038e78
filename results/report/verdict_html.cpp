#include "results/report/verdict_html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/enum_names.hpp"
#include "core/base/text.hpp"
#include "core/io/host_list.hpp"
#include "results/report/page.hpp"
#include "results/text_table.hpp"
#include "results/verdict/output.hpp"

namespace shakedown::report {
namespace {

// A fleet that is bad all over must still give a page that opens.
constexpr Count most_findings_with_symptoms = 300;
constexpr Count most_symptoms_of_a_finding = 20;
constexpr Count most_findings_without_scrolling = 24;
constexpr Count most_named_tiles = 128;
constexpr Count longest_short_name = 6;
constexpr Count most_rows_shown_unasked = 8;

std::string badge(std::string_view state) {
  return fmt::format(R"(<span class="badge {0}">{0}</span>)", state);
}

std::string section(std::string_view id, std::string_view title, const std::string& content) {
  return fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, content);
}

/// Such a finding is told in the contract's section, apart from the others.
bool is_of_contract(const Symptom& lead) { return lead.evidence == Evidence::contract; }

/// One node in the picture of the fleet.
struct Tile {
  std::string_view state;
  std::string anchor;  ///< of the first finding that names it
};

std::vector<Tile> tiles_of(const Verdict& verdict, const Fleet& fleet) {
  std::vector<Tile> tiles;
  tiles.reserve(verdict.hosts.size());
  for (const Ruling ruling : verdict.hosts) tiles.push_back({name_of(ruling)});
  for (const RunRecord& run : fleet.runs) {
    for (const InventoryRow& fact : run.inventory) {
      if (fact.component != note::component || fact.name != note::partner) continue;
      const int host = fleet.host_named(fact.host);
      if (host >= 0 && verdict.hosts[host] == Ruling::inconclusive) tiles[host].state = "partner";
    }
  }
  for (int index = 0; index < std::ssize(verdict.findings); ++index) {
    const Symptom& lead = verdict.findings[index].lead;
    for (const int host : {lead.at.host, lead.peer.host}) {
      if (host < 0) continue;
      Tile& tile = tiles[host];
      if (tile.anchor.empty())
        tile.anchor = is_of_contract(lead) ? "contract" : fmt::format("finding-{}", index + 1);
      if (tile.state == name_of(Ruling::pass)) tile.state = name_of(Severity::warn);
    }
  }
  return tiles;
}

std::string tiles_html(const std::vector<Tile>& tiles, const Fleet& fleet) {
  const bool has_names = tiles.size() <= most_named_tiles;
  const bool has_long_names = std::ranges::any_of(
      fleet.hosts, [](const std::string& name) { return name.size() > longest_short_name; });
  const char* const style = !has_names ? " dense" : has_long_names ? " long" : "";
  std::string html = fmt::format(R"(<div class="tiles{}">)", style);
  for (Count host = 0; host < tiles.size(); ++host) {
    const auto& [state, anchor] = tiles[host];
    const std::string name = html_text(fleet.hosts[host]);
    html += fmt::format(R"(<a class="{0}" title="{1}: {0}"{2}>{3}</a>)", state, name,
                        anchor.empty() ? "" : " href=\"#" + anchor + '"', has_names ? name : "");
  }
  return html + "</div>\n";
}

std::string counts_html(const std::vector<Tile>& tiles) {
  const auto count = [&](std::string_view state) {
    return std::ranges::count(tiles, state, &Tile::state);
  };
  const auto item = [](std::string_view state, std::ptrdiff_t nodes, std::string_view words) {
    return nodes == 0 ? ""
                      : fmt::format(R"(<li class="{}"><b>{}</b> {}</li>)", state, nodes, words);
  };
  return R"(<ul class="counts">)" + item("fail", count("fail"), "failed") +
         item("inconclusive", count("inconclusive"), "undecided") +
         item("pass", count("pass") + count("warn"), "passed") +
         item("warn", count("warn"), "of them with a warning") +
         item("partner", count("partner"), "served as partners") + "</ul>\n";
}

/// Its first clause is set large.
std::string headline_html(std::string_view headline) {
  const Count end = headline.find("; ");
  if (end == std::string_view::npos) return html_text(headline);
  return fmt::format("{}<small>{}</small>", html_text(headline.substr(0, end)),
                     html_text(headline.substr(end)));
}

/// Without the subject and the count of other symptoms, which have columns of their own.
std::string_view bare_reason(std::string_view reason, const std::string& subject) {
  if (reason.starts_with(subject + ": ")) reason.remove_prefix(subject.size() + 2);
  const bool counts_more =
      reason.ends_with(" more symptom)") || reason.ends_with(" more symptoms)");
  return counts_more ? reason.substr(0, reason.rfind(" (and ")) : reason;
}

std::string summary_html(const Verdict& verdict, const Fleet& fleet,
                         const std::vector<std::string>& remarks) {
  const std::vector<Tile> tiles = tiles_of(verdict, fleet);
  std::string html =
      fmt::format(R"(<section id="verdict" class="verdict-{0}"><h1 class="{0}">{1}</h1>)",
                  name_of(verdict.ruling), headline_html(verdict_headline(verdict, fleet)));
  for (const std::string& remark : remarks)
    html += fmt::format("\n<p class=\"note\">{}</p>", html_text(remark));
  return html + counts_html(tiles) + tiles_html(tiles, fleet) + "</section>\n";
}

std::string symptoms_html(const Finding& finding, const Fleet& fleet) {
  std::string html =
      "<div "
      "class=\"scroll\"><table><thead><tr><th>Severity<th>Where<th>Evidence<th>Symptom<th>Case<"
      "tbody>";
  const Count shown = std::min(finding.symptoms.size(), most_symptoms_of_a_finding);
  for (Count i = 0; i < shown; ++i) {
    const Symptom& symptom = finding.symptoms[i];
    html += fmt::format(
        "\n<tr><td class=\"{0}\">{0}<td class=\"whole\">{1}<td>{2}<td>{3}<td class=\"note\">{4} "
        "{5}",
        name_of(symptom.severity), html_text(name_of_subject(symptom, fleet)),
        name_of(symptom.evidence), html_text(symptom.reason), html_text(symptom.benchmark),
        html_text(join(split(symptom.params, ','), " ")));
  }
  html += "</table></div>";
  if (shown < finding.symptoms.size())
    html += fmt::format(R"(<p class="note">And {} more.</p>)", finding.symptoms.size() - shown);
  return html;
}

std::string findings_html(const Verdict& verdict, const Fleet& fleet) {
  std::string html;
  for (Count index = 0; index < verdict.findings.size(); ++index) {
    const Finding& finding = verdict.findings[index];
    if (is_of_contract(finding.lead)) continue;
    const std::string subject = name_of_subject(finding.lead, fleet);
    const std::string_view reason = bare_reason(finding.lead.reason, subject);
    const std::string line =
        fmt::format("{}<b>{}</b> <span>{}</span>", badge(name_of(finding.lead.severity)),
                    html_text(subject), html_text(reason));
    if (index < most_findings_with_symptoms) {
      html += fmt::format(
          "<details class=\"finding\" id=\"finding-{}\"><summary "
          "class=\"line\">{}<i>{}</i></summary>{}</details>\n",
          index + 1, line, counted(finding.symptoms.size(), "symptom"),
          symptoms_html(finding, fleet));
    } else {
      html += fmt::format("<div class=\"finding line\" id=\"finding-{}\">{}<i>{}</i></div>\n",
                          index + 1, line, counted(finding.symptoms.size(), "symptom"));
    }
  }
  if (html.empty()) return "";
  if (verdict.findings.size() > most_findings_without_scrolling)
    html = R"(<div class="long-list">)" + html + "</div>";
  return section("findings", "Findings", html);
}

std::string untested_html(const Verdict& verdict, const Fleet& fleet) {
  std::string items;
  for (const Gap& gap : verdict.untested) {
    std::vector<std::string> hosts;
    hosts.reserve(gap.hosts.size());
    for (const int host : gap.hosts) hosts.push_back(fleet.name_of_host(host));
    const bool is_of_some = !hosts.empty() && hosts.size() < fleet.hosts.size();
    items += fmt::format("<li>{}{}{}</li>\n", gap.blocks_pass ? badge("inconclusive") + " " : "",
                         is_of_some ? "<b>" + html_text(compress_hosts(hosts)) + "</b>: " : "",
                         html_text(gap.reason));
  }
  return section("untested", "Not tested",
                 items.empty()
                     ? R"(<p class="note">Every test that the verdict looks for was run.</p>)"
                     : R"(<ul class="gaps">)" + items + "</ul>");
}

std::string margin_text(double margin) {
  return std::isnan(margin) ? "" : fmt::format("{:+.2f}%", 100 * margin);
}

std::string clause_html(std::vector<const ClauseResult*> results, const Fleet& fleet) {
  const auto standing = [](const ClauseResult* one) {
    const int rank = one->ruling == Ruling::fail ? 0 : one->ruling == Ruling::inconclusive ? 1 : 2;
    return std::pair{rank, std::isnan(one->margin) ? -HUGE_VAL : one->margin};
  };
  std::ranges::stable_sort(results, {}, standing);
  const ClauseResult& worst = *results.front();
  std::string rows;
  for (const ClauseResult* one : results) {
    rows += fmt::format("\n<tr><td>{0}<td class=n>{1}<td class=n>{2}<td class={3}>{3}",
                        one->host < 0 ? "the job" : html_text(fleet.name_of_host(one->host)),
                        std::isnan(one->value) ? "not measured" : format_value(one->value),
                        margin_text(one->margin), name_of(one->ruling));
  }
  return fmt::format(
      "<details class=\"clause\"{}><summary class=\"line\">{}<b>{}</b> <span>{} {} {} {}; met by "
      "{} of {}</span><i>{}</i></summary>"
      "<table class=\"sortable\"><thead><tr><th>Node<th class=n>Value ({})<th "
      "class=n>Margin<th>Ruling<tbody>{}</table></details>\n",
      results.size() <= most_rows_shown_unasked ? " open" : "", badge(name_of(worst.ruling)),
      html_text(worst.clause), html_text(worst.statistic),
      worst.better == Better::higher ? "at least" : "at most", worst.limit, html_text(worst.unit),
      std::ranges::count(results, Ruling::pass, &ClauseResult::ruling), results.size(),
      std::isnan(worst.margin) ? "" : "worst margin " + margin_text(worst.margin),
      html_text(worst.unit), rows);
}

std::string contract_html(const Verdict& verdict, const Fleet& fleet) {
  if (verdict.clauses.empty()) return "";
  std::map<std::string_view, Count> index_of;
  std::vector<std::vector<const ClauseResult*>> clauses;
  for (const ClauseResult& result : verdict.clauses) {
    const auto [entry, is_new] = index_of.try_emplace(result.clause, clauses.size());
    if (is_new) clauses.emplace_back();
    clauses[entry->second].push_back(&result);
  }
  std::string html =
      R"(<p class="note">Each clause on each node, the worst first. A margin is a share of the )"
      "limit, and is negative where the clause is not met.</p>\n";
  for (auto& results : clauses) html += clause_html(std::move(results), fleet);
  return section("contract", "Contract", html);
}

}  // namespace

std::string verdict_html(const Verdict& verdict, const Fleet& fleet,
                         const std::vector<std::string>& remarks) {
  return summary_html(verdict, fleet, remarks) + findings_html(verdict, fleet) +
         untested_html(verdict, fleet) + contract_html(verdict, fleet);
}

}  // namespace shakedown::report
