#include "slurm/drain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "results/summary.hpp"
#include "results/text_table.hpp"

namespace shakedown::slurm {
namespace {

/// A reason that starts with this is ours to replace and to clear.
constexpr std::string_view our_mark = "shakedown: ";
constexpr Count longest_reason = 120;
constexpr std::time_t most_clock_skew = 300;

bool is_ours(const Node& node) { return node.is_drained() && node.reason.starts_with(our_mark); }

/// scontrol would take a host called ALL, or n[1-99], for many.
bool names_one_node(const std::string& name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  return !name.empty() && std::ranges::all_of(name, is_plain) && lower_case(name) != "all";
}

/// Finds Slurm's node for a host whose name may differ in its case or by a domain.
class NodeFinder {
 public:
  explicit NodeFinder(const Cluster& cluster) : cluster_(cluster) {
    for (const auto& [name, node] : cluster.nodes) by_short_name_.emplace(short_name(name), &node);
  }

  const Node* operator()(const std::string& host) const {
    if (!names_one_node(host)) return nullptr;
    if (const Node* exact = cluster_.find(host)) return exact;
    if (by_short_name_.count(short_name(host)) != 1) return nullptr;
    const Node* node = by_short_name_.find(short_name(host))->second;
    return HostPattern(host).matches(node->name) ? node : nullptr;
  }

 private:
  static std::string short_name(const std::string& name) {
    return lower_case(name.substr(0, name.find('.')));
  }

  const Cluster& cluster_;
  std::multimap<std::string, const Node*> by_short_name_;
};

/// The hosts to act on, as places in Fleet::hosts.
std::vector<Count> chosen_hosts(const Judged& judged) {
  for (const RunRecord& run : judged.fleet.runs) {
    if (run.info.label.find("SYNTHETIC") != std::string::npos)
      throw UsageError("these results are marked SYNTHETIC, and say nothing of any real node");
  }
  std::vector<Count> hosts;
  for (Count host = 0; host < judged.fleet.hosts.size(); ++host) {
    if (!judged.only || judged.only->matches(judged.fleet.hosts[host])) hosts.push_back(host);
  }
  if (hosts.empty() && judged.only) throw UsageError("--only matches no host of these results");
  return hosts;
}

/// One short line of ASCII. scontrol drops a double quote at either end.
std::string drain_reason(std::string_view finding, const std::string& host) {
  if (finding.starts_with(host + ":") || finding.starts_with(host + " "))
    finding = trim(finding.substr(host.size() + 1));
  std::string reason(our_mark);
  for (const char letter : finding.empty() ? "it failed" : finding) {
    const bool is_visible = letter > ' ' && letter <= '~';
    if (is_visible || !reason.ends_with(' '))
      reason += letter == '"' ? '\'' : is_visible ? letter : ' ';
  }
  constexpr std::string_view more = "...";
  if (reason.size() > longest_reason)
    reason.replace(longest_reason - more.size(), std::string::npos, more);
  return std::string(trim(reason));
}

/// For each host, the first finding that fails it.
std::vector<std::string_view> leading_findings(const Judged& judged) {
  std::vector<std::string_view> reasons(judged.fleet.hosts.size());
  for (const Finding& finding : judged.verdict.findings) {
    const Symptom& lead = finding.lead;
    const bool blames_host = lead.subject == Subject::device || lead.subject == Subject::node;
    if (lead.severity == Severity::fail && blames_host && lead.at.host >= 0 &&
        reasons[lead.at.host].empty()) {
      reasons[lead.at.host] = lead.reason;
    }
  }
  return reasons;
}

void check_share(Count count, Count among, double most_share, std::string_view what) {
  constexpr double rounding = 1e-9;
  const double allowed = std::floor(most_share * static_cast<double>(among) + rounding);
  if (static_cast<double>(count) <= std::max(1.0, allowed)) return;
  throw UsageError(fmt::format(
      "nothing is drained: {} of {} {}, which is over {:g}%. So many may share one cause, such as "
      "the software. If they are bad, raise --max-share, or name some with --only",
      count, counted(among, "node"), what, most_share * 100));
}

std::optional<std::time_t> parse_utc(const std::string& text) {
  std::tm utc{};
  if (strptime(text.c_str(), "%Y-%m-%dT%H:%M:%SZ", &utc) == nullptr) return std::nullopt;
  return timegm(&utc);
}

/// For each host, the start of the earliest run that its ruling rests on; 0 if that is not known.
std::vector<std::time_t> oldest_evidence(const Fleet& fleet) {
  std::vector<std::time_t> starts;
  starts.reserve(fleet.runs.size());
  for (const RunRecord& run : fleet.runs) starts.push_back(parse_utc(run.info.time).value_or(0));
  constexpr std::time_t never = std::numeric_limits<std::time_t>::max();
  std::vector<std::time_t> oldest(fleet.hosts.size(), never);
  for (const Population& population : fleet.populations) {
    for (const Standing& standing : standings_of(population)) {
      const Observation& latest = *standing.last;
      // A repaired node meets other partners, so its old links are never measured again.
      if (latest.at.host < 0 || (latest.peer.host >= 0 && latest.peer.host != latest.at.host))
        continue;
      oldest[latest.at.host] = std::min(oldest[latest.at.host], starts[latest.run]);
    }
  }
  std::ranges::replace(oldest, never, 0);
  return oldest;
}

/// Null if the node may return.
const char* hindrance_to(const Node& node, Ruling ruling, std::time_t tested, std::time_t now) {
  if (ruling == Ruling::fail) return "it failed";
  if (ruling != Ruling::pass) return "it has not passed; 'shakedown check' says what is missing";
  if (tested > now + most_clock_skew) return "its results are dated in the future; check its clock";
  if (!node.reason_time || tested <= *node.reason_time)
    return "its results are not newer than the drain";
  return nullptr;
}

}  // namespace

Orders drain_orders(const Judged& judged, const Cluster* cluster, double most_share) {
  const std::vector<std::string_view> findings = leading_findings(judged);
  const std::optional<NodeFinder> find =
      cluster != nullptr ? std::optional(NodeFinder(*cluster)) : std::nullopt;
  Orders orders;
  Count failed = 0;
  std::set<std::string> drained;
  for (const Count host : chosen_hosts(judged)) {
    if (judged.verdict.hosts[host] != Ruling::fail) continue;
    ++failed;
    const std::string& name = judged.fleet.hosts[host];
    const Node* const node = find ? (*find)(name) : nullptr;
    if (find ? node == nullptr : !names_one_node(name)) {
      orders.remarks.push_back(name + " failed, but Slurm has no node of that name");
      orders.code = exit_incomplete;
    } else if (node != nullptr && !node->reason.empty() && !node->reason.starts_with(our_mark)) {
      orders.remarks.push_back(
          fmt::format("{} failed, and keeps the reason that it has: {}", name, node->condition()));
    } else if (const std::string& target = node != nullptr ? node->name : name;
               drained.insert(target).second) {
      // One of ours is drained again, so that only a pass after this failure brings it back.
      orders.commands.push_back({"scontrol", "update", "NodeName=" + target, "State=DRAIN",
                                 "Reason=" + drain_reason(findings[host], name)});
    }
  }
  if (orders.commands.empty()) return orders;
  check_share(failed, judged.fleet.hosts.size(), most_share, "failed");
  if (cluster == nullptr) return orders;

  // Many small runs must not do what one large run may not.
  Count before = 0;
  for (const auto& [name, node] : cluster->nodes) {
    if (!is_ours(node)) continue;
    drained.insert(name);
    ++before;
  }
  if (drained.size() > before) {
    check_share(drained.size(), cluster->nodes.size(), most_share,
                "of the cluster would then be drained by shakedown");
  }
  return orders;
}

Orders undrain_orders(const Judged& judged, const Cluster& cluster, std::time_t now) {
  const std::vector<std::time_t> tested = oldest_evidence(judged.fleet);
  const NodeFinder find(cluster);
  Orders orders;
  // Merged results may know one node by two names, and then both must pass.
  std::map<std::string, bool> may_return;
  for (const Count host : chosen_hosts(judged)) {
    const Node* const node = find(judged.fleet.hosts[host]);
    if (node == nullptr || !node->is_drained()) continue;
    if (!is_ours(*node)) {
      orders.remarks.push_back(
          fmt::format("{} stays {}: that reason is not ours", node->name, node->condition()));
      continue;
    }
    const Ruling ruling = judged.verdict.hosts[host];
    const char* const hindrance = hindrance_to(*node, ruling, tested[host], now);
    may_return.try_emplace(node->name, true).first->second &= hindrance == nullptr;
    if (hindrance == nullptr) continue;
    orders.remarks.push_back(fmt::format("{} stays drained: {}", node->name, hindrance));
    if (orders.code != exit_failed)
      orders.code = ruling == Ruling::fail ? exit_failed : exit_incomplete;
  }
  // Unlike RESUME, this leaves a node down that is down as well.
  for (const auto& [name, returns] : may_return) {
    if (returns)
      orders.commands.push_back({"scontrol", "update", "NodeName=" + name, "State=UNDRAIN"});
  }
  return orders;
}

}  // namespace shakedown::slurm
