#include "results/junit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <sstream>

#include "core/base/enum_names.hpp"
#include "core/base/text.hpp"
#include "results/outcomes.hpp"
#include "results/verdict/facts.hpp"
#include "results/verdict/output.hpp"

namespace shakedown {
namespace {

enum class Result { passed, failure, error, skipped };
constexpr auto names_of(Result /*tag*/) { return std::array{"", "failure", "error", "skipped"}; }

struct TestCase {
  std::string group;  ///< JUnit's class name
  std::string name;
  Result result = Result::passed;
  std::string type;
  std::vector<std::string> reasons;
  std::vector<std::string> remarks;
};

struct Suite {
  std::string name;
  std::vector<TestCase> cases;
};

/// XML has no way to write most control characters, nor U+FFFE and U+FFFF, so they are spelled out.
std::string xml_text(std::string_view text) {
  static const std::map<char, std::string_view> entities{
      {'&', "&amp;"}, {'<', "&lt;"},   {'>', "&gt;"},  {'"', "&quot;"},
      {'\t', "&#9;"}, {'\n', "&#10;"}, {'\r', "&#13;"}};
  const std::string valid = valid_utf8(text);
  std::string escaped;
  for (std::string_view rest = valid; !rest.empty();) {
    const bool is_noncharacter =
        rest.starts_with("\xEF\xBF\xBE") || rest.starts_with("\xEF\xBF\xBF");
    const char letter = rest.front();
    if (const auto entity = entities.find(letter); entity != entities.end()) {
      escaped += entity->second;
    } else if (is_noncharacter) {
      escaped += rest[2] == '\xBE' ? "\\ufffe" : "\\uffff";
    } else if (static_cast<unsigned char>(letter) < ' ') {
      escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    } else {
      escaped += letter;
    }
    rest.remove_prefix(is_noncharacter ? 3 : 1);
  }
  return escaped;
}

std::string xml_lines(std::vector<std::string> lines) {
  for (std::string& line : lines) line = xml_text(line);
  return join(lines, "\n");
}

struct Counts {
  void add(const Suite& suite) {
    tests += suite.cases.size();
    failures += std::ranges::count(suite.cases, Result::failure, &TestCase::result);
    errors += std::ranges::count(suite.cases, Result::error, &TestCase::result);
    skipped += std::ranges::count(suite.cases, Result::skipped, &TestCase::result);
  }
  std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}")", tests, failures, errors);
  }

  Count tests = 0, failures = 0, errors = 0, skipped = 0;
};

void write_suite(const Suite& suite, std::ostream& out) {
  if (suite.cases.empty()) return;
  Counts counts;
  counts.add(suite);
  out << fmt::format("  <testsuite name=\"{}\" {} skipped=\"{}\">\n", xml_text(suite.name),
                     counts.attributes(), counts.skipped);
  std::map<std::string, Count> uses;  // GitLab keeps one test case of each name
  for (const TestCase& test : suite.cases) {
    const std::string names =
        fmt::format(R"(classname="{}" name="{})", xml_text(test.group), xml_text(test.name));
    const Count use = ++uses[names];
    out << fmt::format("    <testcase {}{}\">", names, use > 1 ? fmt::format(" #{}", use) : "");
    const std::string message = xml_text(test.reasons.empty() ? "" : test.reasons.front());
    if (test.result == Result::skipped) {
      out << fmt::format(R"(<skipped message="{}"/>)", message);
    } else if (test.result != Result::passed) {
      out << fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", name_of(test.result),
                         test.type, message, xml_lines(test.reasons));
    }
    if (!test.remarks.empty()) out << "<system-out>" << xml_lines(test.remarks) << "</system-out>";
    out << "</testcase>\n";
  }
  out << "  </testsuite>\n";
}

void write_document(const Counts& counts, std::ostream& out,
                    const std::function<void()>& write_suites) {
  out << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"shakedown\" "
      << counts.attributes() << ">\n";
  write_suites();
  out << "</testsuites>\n";
}

std::string title_of(const std::string& backend, const std::string& params) {
  return std::string(trim(backend + " " + params));
}

Suite suite_of(const FleetCase& one, const Fleet& fleet) {
  const std::string title = title_of(one.kind->backend, one.kind->params);
  Suite suite{one.kind->benchmark + (title.empty() ? "" : " " + title)};
  const auto place = [&](Spot at) { return format_place(fleet.name_of_host(at.host), at.device); };
  for (const PlaceOutcome& outcome : one.outcomes()) {
    TestCase& test = suite.cases.emplace_back(TestCase{one.kind->benchmark});
    // With no run's id in it, a name has a history from night to night.
    test.name = (title.empty() ? "" : title + " on ") + place(outcome.at);
    if (outcome.peer.host >= 0) test.name += " to " + place(outcome.peer);
    if (outcome.attempt > 0) test.name += fmt::format(", retest {}", outcome.attempt);
    test.result = outcome.status == Status::ok        ? Result::passed
                  : outcome.status == Status::wrong   ? Result::failure
                  : outcome.status == Status::skipped ? Result::skipped
                                                      : Result::error;
    test.type = name_of(outcome.status);
    for (const int message : outcome.messages) test.reasons.push_back(fleet.texts[message]);
    for (const auto& [kind, value] : outcome.values)
      test.remarks.emplace_back(trim(fmt::format("{}: {} {}", kind->metric, value, kind->unit)));
    if (fleet.runs.size() > 1) test.remarks.push_back("run " + fleet.runs[outcome.run].info.id);
  }
  return suite;
}

Suite missing_from(const Fleet& fleet, bool has_verified) {
  Suite suite{"missing"};
  const auto add = [&](const std::string& group, const std::string& name, const std::string& type,
                       const std::string& reason) {
    suite.cases.push_back({group, name, Result::error, type, {reason}});
  };
  for (const Problem& problem : problems_of(fleet))
    add("node", format_place(problem.host, problem.device), problem.kind, problem.reason);
  for (const PlanRow& row : fleet.unfinished) {
    add(row.benchmark,
        fmt::format("{} on ranks {} to {}", title_of(row.backend, row.params), row.first_rank,
                    row.last_rank),
        "not_run", fmt::format("it was due in run {}, which was cut short", row.run));
  }
  if (!has_verified) add("run", "verified results", "not_run", "nothing was verified");
  return suite;
}

std::vector<TestCase> host_cases(const Verdict& verdict, const Fleet& fleet) {
  std::vector<TestCase> tests;
  tests.reserve(fleet.hosts.size());
  for (const std::string& host : fleet.hosts) tests.push_back({"node", host});
  for (const auto& [lead, symptoms] : verdict.findings) {
    const bool is_failed = lead.severity == Severity::fail;
    const bool is_own = lead.subject == Subject::device || lead.subject == Subject::node;
    for (const int host : {lead.at.host, lead.peer.host == lead.at.host ? -1 : lead.peer.host}) {
      if (host < 0 || (is_own && host != lead.at.host)) continue;
      (is_failed ? tests[host].reasons : tests[host].remarks)
          .push_back((is_failed ? "" : "warning: ") + lead.reason);
    }
  }
  for (const Gap& gap : verdict.untested) {
    if (!gap.blocks_pass) continue;
    for (const int host : gap.hosts) tests[host].reasons.push_back(gap.reason);
  }
  const std::string headline = verdict_headline(verdict, fleet);
  for (Count host = 0; host < tests.size(); ++host) {
    const Ruling ruling = verdict.hosts[host];
    if (ruling == Ruling::pass) continue;
    tests[host].result = ruling == Ruling::fail ? Result::failure : Result::error;
    tests[host].type = name_of(ruling);
    if (tests[host].reasons.empty()) tests[host].reasons.push_back(headline);
  }
  for (const auto& [host, reason] : noted(fleet, note::partner)) {
    if (host < 0 || verdict.hosts[host] != Ruling::inconclusive) continue;
    tests[host].result = Result::skipped;
    tests[host].reasons = {"it was only a partner, and was not judged"};
  }
  return tests;
}

}  // namespace

void write_junit(const Fleet& fleet, std::ostream& out) {
  // The counts come first, and making each suite twice spares holding them all.
  const std::vector<FleetCase> cases = cases_of(fleet);
  Counts counts;
  for (const FleetCase& one : cases) counts.add(suite_of(one, fleet));
  const Suite missing = missing_from(fleet, counts.tests > counts.skipped);
  counts.add(missing);
  write_document(counts, out, [&] {
    for (const FleetCase& one : cases) write_suite(suite_of(one, fleet), out);
    write_suite(missing, out);
  });
}

std::string verdict_junit(const Verdict& verdict, const Fleet& fleet) {
  Suite suite{"verdict", host_cases(verdict, fleet)};
  for (const auto& [lead, symptoms] : verdict.findings) {
    if (lead.subject != Subject::link && lead.subject != Subject::fleet) continue;
    TestCase& test = suite.cases.emplace_back(
        TestCase{std::string(name_of(lead.subject)), name_of_subject(lead, fleet)});
    if (lead.subject == Subject::fleet && !lead.benchmark.empty())
      test.name += ", " + lead.benchmark;
    if (lead.severity == Severity::fail) {
      test = {test.group, test.name, Result::failure, "fail", {lead.reason}};
    } else {
      test.remarks = {"warning: " + lead.reason};
    }
  }
  TestCase lacking{"fleet", "evidence", Result::error, "inconclusive"};
  for (const Gap& gap : verdict.untested) {
    if (gap.blocks_pass && gap.hosts.empty()) lacking.reasons.push_back(gap.reason);
  }
  Counts counts;
  counts.add(suite);
  const bool looks_passed = lacking.reasons.empty() && counts.failures + counts.errors == 0;
  if (looks_passed && verdict.ruling != Ruling::pass)
    lacking.reasons.push_back(verdict_headline(verdict, fleet));
  if (!lacking.reasons.empty()) suite.cases.push_back(lacking);
  // Jenkins fails a report with no test in it.
  if (suite.cases.empty()) suite.cases.push_back({"fleet", "the job"});
  counts = {};
  counts.add(suite);
  std::ostringstream out;
  write_document(counts, out, [&] { write_suite(suite, out); });
  return out.str();
}

}  // namespace shakedown
