#include "results/verdict/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/text.hpp"
#include "results/json.hpp"
#include "results/verdict/facts.hpp"
#include "results/verdict/wording.hpp"

namespace shakedown {
namespace {

std::vector<int> indices_of(Ruling wanted, const Verdict& verdict) {
  std::vector<int> hosts;
  for (int host = 0; host < std::ssize(verdict.hosts); ++host) {
    if (verdict.hosts[host] == wanted) hosts.push_back(host);
  }
  return hosts;
}

/// Partners are left out: nothing is being said of them.
std::vector<int> undecided(const Verdict& verdict, const Fleet& fleet) {
  std::vector<int> hosts = indices_of(Ruling::inconclusive, verdict);
  std::set<int> partners;
  for (const auto& [host, reason] : noted(fleet, note::partner)) partners.insert(host);
  std::erase_if(hosts, [&](int host) { return partners.contains(host); });
  return hosts;
}

std::vector<std::string> labels_of(const Fleet& fleet) {
  std::set<std::string> labels;
  for (const RunRecord& run : fleet.runs) {
    if (!run.info.label.empty()) labels.insert(run.info.label);
  }
  return {labels.begin(), labels.end()};
}

std::string findings_text(const Verdict& verdict, const Painter& paint) {
  constexpr Count most_warnings = 30;
  std::string text;
  Count warnings = 0;
  for (const auto& [lead, symptoms] : verdict.findings) {
    const bool fails = lead.severity == Severity::fail;
    if (lead.evidence == Evidence::contract || (!fails && ++warnings > most_warnings)) continue;
    text +=
        fmt::format("{}  {}\n", fails ? paint(Colour::red, "FAIL") : paint(Colour::yellow, "warn"),
                    printable(lead.reason));
    if (!lead.params.empty())
      text += fmt::format("      in {} {}\n", printable(lead.benchmark), printable(lead.params));
  }
  if (warnings > most_warnings)
    text += fmt::format("and {}; --format json has all\n",
                        counted(warnings - most_warnings, "more warning"));
  return text;
}

/// The tightest node of each clause, and every node that misses it.
std::string clauses_text(const Verdict& verdict, const Fleet& fleet) {
  std::vector<std::vector<std::string>> table{
      {"clause", "node", "value", "limit", "unit", "margin", ""}};
  const auto add = [&](const ClauseResult& one, const char* remark) {
    const bool is_known = !std::isnan(one.value);
    table.push_back(
        {one.clause, one.host < 0 ? "the job" : fleet.hosts[one.host],
         is_known ? format_value(one.value) : "",
         fmt::format("{} {}", one.better == Better::higher ? ">=" : "<=", one.limit), one.unit,
         std::isnan(one.margin) ? "" : fmt::format("{:+.1f}%", 100 * one.margin), remark});
  };
  std::vector<const ClauseResult*> tightest;
  for (const ClauseResult& one : verdict.clauses) {
    if (one.ruling != Ruling::pass) {
      add(one, one.ruling == Ruling::fail ? "NOT MET" : "not measured");
      continue;
    }
    const auto known = std::ranges::find(tightest, one.clause, &ClauseResult::clause);
    if (known == tightest.end()) {
      tightest.push_back(&one);
    } else if (one.margin < (*known)->margin) {
      *known = &one;
    }
  }
  for (const ClauseResult* one : tightest) add(*one, "the closest that met it");
  return "Contract (--format csv has every node)\n" + format_table(table, "<<>><><", "  ");
}

Json symptom_json(const Symptom& one, const Fleet& fleet) {
  const auto host = [&](Spot at) { return at.host < 0 ? Json() : Json(fleet.hosts[at.host]); };
  const auto device = [](Spot at) { return at.device < 0 ? Json() : Json(at.device); };
  const auto text = [](const std::string& given) { return given.empty() ? Json() : Json(given); };
  return {{"severity", name_of(one.severity)},
          {"subject", name_of(one.subject)},
          {"host", host(one.at)},
          {"device", device(one.at)},
          {"peer_host", host(one.peer)},
          {"peer_device", device(one.peer)},
          {"benchmark", text(one.benchmark)},
          {"params", params_json(Params::decode(one.params))},
          {"metric", text(one.metric)},
          {"value", one.value},
          {"expected", one.expected},
          {"reason", one.reason},
          {"evidence", name_of(one.evidence)}};
}

Json names_json(const std::vector<int>& hosts, const Fleet& fleet) {
  Json names = Json::array();
  for (const int host : hosts) names.push_back(fleet.hosts[host]);
  return names;
}

}  // namespace

std::string verdict_headline(const Verdict& verdict, const Fleet& fleet) {
  const std::vector<int> failed = indices_of(Ruling::fail, verdict);
  const std::vector<int> open = undecided(verdict, fleet);
  const Count passed = indices_of(Ruling::pass, verdict).size();
  const std::string all = counted(failed.size() + open.size() + passed, "node");
  if (verdict.ruling == Ruling::pass)
    return fleet.hosts.empty() ? "PASS" : "PASS: " + all + " passed";
  std::vector<std::string> parts;
  if (!failed.empty())
    parts.push_back(
        fmt::format("{} of {} failed: {}", failed.size(), all, list_of_hosts(failed, fleet)));
  for (const Subject subject : {Subject::link, Subject::fleet}) {
    const auto count = std::ranges::count_if(verdict.findings, [&](const Finding& one) {
      return one.lead.severity == Severity::fail && one.lead.subject == subject;
    });
    if (count > 0)
      parts.push_back(subject == Subject::link ? counted(count, "link") + " failed"
                                               : counted(count, "fault") + " of the whole fleet");
  }
  if (!open.empty()) parts.push_back(fmt::format("{} of {} undecided", open.size(), all));
  if (passed > 0) parts.push_back(fmt::format("{} passed", passed));
  if (parts.empty()) parts.emplace_back("too little was tested");
  return (verdict.ruling == Ruling::fail ? "FAIL: " : "INCONCLUSIVE: ") + join(parts, "; ");
}

std::string verdict_text(const Verdict& verdict, const Fleet& fleet, const Painter& paint) {
  const Colour colour = verdict.ruling == Ruling::pass   ? Colour::green
                        : verdict.ruling == Ruling::fail ? Colour::red
                                                         : Colour::yellow;
  std::string text = paint(colour, printable(verdict_headline(verdict, fleet))) + "\n";
  if (const auto labels = labels_of(fleet); !labels.empty())
    text += printable(join(labels, "; ")) + "\n";
  if (const std::string found = findings_text(verdict, paint); !found.empty()) text += "\n" + found;
  if (!verdict.clauses.empty()) text += "\n" + clauses_text(verdict, fleet);
  for (const bool blocks : {true, false}) {
    std::string lines;
    for (const Gap& gap : verdict.untested) {
      if (gap.blocks_pass != blocks) continue;
      const bool is_of_some = !gap.hosts.empty() && gap.hosts.size() < fleet.hosts.size();
      lines += "  " +
               printable((is_of_some ? list_of_hosts(gap.hosts, fleet) + ": " : "") + gap.reason) +
               "\n";
    }
    if (!lines.empty()) text += (blocks ? "\nNeeded for a pass\n" : "\nNot tested\n") + lines;
  }
  return text;
}

std::string verdict_json(const Verdict& verdict, const Fleet& fleet) {
  constexpr Count most_symptoms = 20;
  Json findings = Json::array();
  for (const auto& [lead, symptoms] : verdict.findings) {
    Json& finding = findings.emplace_back(symptom_json(lead, fleet));
    finding["symptom_count"] = symptoms.size();
    for (Count i = 0; i < std::min(symptoms.size(), most_symptoms); ++i)
      finding["symptoms"].push_back(symptom_json(symptoms[i], fleet));
  }
  Json untested = Json::array();
  for (const Gap& gap : verdict.untested) {
    untested.push_back({{"benchmark", gap.benchmark.empty() ? Json() : Json(gap.benchmark)},
                        {"hosts", names_json(gap.hosts, fleet)},
                        {"blocks_pass", gap.blocks_pass},
                        {"reason", gap.reason}});
  }
  Json clauses = Json::array();
  for (const ClauseResult& one : verdict.clauses) {
    clauses.push_back({{"clause", one.clause},
                       {"host", one.host < 0 ? Json() : Json(fleet.hosts[one.host])},
                       {"statistic", one.statistic},
                       {"better", name_of(one.better)},
                       {"limit", one.limit},
                       {"unit", one.unit},
                       {"value", one.value},
                       {"margin", one.margin},
                       {"verdict", name_of(one.ruling)}});
  }
  const Json whole{{"verdict", name_of(verdict.ruling)},
                   {"failed_hosts", names_json(indices_of(Ruling::fail, verdict), fleet)},
                   {"findings", std::move(findings)},
                   {"untested", std::move(untested)},
                   {"passed_hosts", names_json(indices_of(Ruling::pass, verdict), fleet)},
                   {"inconclusive_hosts", names_json(undecided(verdict, fleet), fleet)},
                   {"contract", std::move(clauses)},
                   {"labels", labels_of(fleet)}};
  return json_text(whole, 1) + "\n";
}

}  // namespace shakedown
