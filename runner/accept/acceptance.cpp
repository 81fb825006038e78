#include "runner/accept/acceptance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "core/base/text.hpp"
#include "core/io/host_list.hpp"
#include "results/text_table.hpp"
#include "runner/accept/budget.hpp"
#include "runner/accept/crew.hpp"
#include "runner/accept/retest.hpp"
#include "runner/stamp.hpp"

namespace shakedown {
namespace {

using Members = Crew::Members;

constexpr int most_retests = 3;
/// Slurm ends a job's steps a moment before or after it tells the job itself.
constexpr Seconds time_for_a_signal{2};

class Acceptance {
 public:
  explicit Acceptance(const AcceptanceOptions& options)
      : options_(options),
        ledger_(options.folder + "/stages"),
        dispatcher_(last_deadline(options.budget, options.soak)),
        crew_(options, ledger_, dispatcher_),
        own_(stamped(options.common.info)) {}

  void run() {
    write_results();
    try {
      run_stages();
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      std::cerr << "shakedown: " << printable(error.what()) << '\n';
      ledger_.settle_all();
    }
    for (Candidate& node : nodes()) node.is_under_test = false;
    write_results();
  }

 private:
  void run_stages() {
    announce("roll call", crew_.active().size());
    crew_.call_roll(crew_.active());
    crew_.learn_devices();
    check_names();
    choose_partners();
    find_nodes_without_gpus();
    ledger_.write_candidates(nodes());
    for (const Stage stage : {Stage::node, Stage::host, Stage::node_collective, Stage::links,
                              Stage::fabric, Stage::burn}) {
      if (!dispatcher_.has_time()) break;
      spans_nodes(stage) ? run_across_nodes(stage) : run_on_each_node(stage);
      crew_.learn_devices();
      if (dispatcher_.has_time()) review();
    }
    int attempt = 1;
    while (attempt <= most_retests && dispatcher_.has_time() && retest(attempt)) ++attempt;
  }

  void check_names() {
    std::map<std::string_view, std::string_view> address_of;
    for (const Count index : crew_.active()) {
      const Candidate& node = nodes()[index];
      if (const auto [other, is_new] = address_of.emplace(node.host(), node.address); !is_new) {
        throw UsageError(fmt::format(
            "{} and {} both call themselves {}; each node needs a short host name of its own",
            other->second, node.address, node.host()));
      }
    }
  }

  /// It would otherwise be tested as a CPU node, and pass.
  void find_nodes_without_gpus() {
    if (options_.common.backend != "auto") return;
    std::map<Count, std::ptrdiff_t> more_with_gpus;  // by the count of cores
    for (const Count node : crew_.active())
      more_with_gpus[nodes()[node].presence.cores] += nodes()[node].presence.gpus > 0 ? 1 : -1;
    for (const Count node : crew_.active()) {
      const Presence& found = nodes()[node].presence;
      if (found.gpus == 0 && more_with_gpus[found.cores] > 0)
        crew_.lose(node, "it has no GPU on its bus, and most nodes like it have");
    }
  }

  /// What is there is kept, however the run ends.
  void write_results() {
    if (Dispatcher::is_interrupted()) ledger_.settle_all();
    RunRecord run{own_};
    for (const Candidate& node : nodes()) {
      const auto add = [&](const char* name, const std::string& value) {
        run.inventory.push_back({own_.id, node.host(), -1, note::component, name, value});
      };
      if (node.is_partner) add(note::partner, "yes");
      if (!node.lost.empty()) add(note::lost, node.lost);
      for (const std::string& why : node.untested) add(note::untested, why);
      for (const std::string& why : node.blemishes) add(note::untested, why);
      for (const std::string& why :
           shortcomings(node, nodes().size(), programme_of(node), ledger_, options_.allows_skips))
        add(note::untested, why);
      const auto tested = static_cast<Count>(node.backend == "cpu" ? 0 : node.devices);
      if (options_.common.backend != "cpu" && tested < node.presence.gpus)
        add(note::untested,
            fmt::format("only {} of its {} GPUs were open to the test; allocate the whole node",
                        tested, node.presence.gpus));
    }
    for (const std::string& name : strangers_)
      run.inventory.push_back({own_.id, name, -1, note::component, note::untested,
                               "--only names it, but it is not among the nodes"});
    ledger_.write_candidates(nodes());
    ledger_.write_results(results_path(), run);
  }

  std::vector<Candidate>& nodes() { return crew_.nodes(); }
  std::string results_path() const { return options_.folder + "/run.h5"; }

  void announce(std::string_view what, Count count) const {
    const auto seconds = static_cast<Count>(clock_.elapsed().count());
    std::cerr << fmt::format("[{}:{:02}] {} on {}\n", seconds / 60, seconds % 60, what,
                             counted(count, "node"));
  }

  const Programme& programme_of(const Candidate& node) {
    const NodeKind kind{node.backend != "cpu", std::max<Count>(node.presence.cores, 1),
                        crew_.nodes_on_machine(node)};
    const auto found = programmes_.find(kind);
    return found != programmes_.end() ? found->second
                                      : programmes_[kind] = options_.programme(kind);
  }

  void choose_partners() {
    if (options_.only.empty()) return;
    for (Candidate& node : nodes()) node.is_partner = true;
    for (const std::string& name : options_.only) {
      const HostPattern pattern(name);
      bool found = false;
      for (Candidate& node : nodes()) {
        if (!pattern.matches(node.address) && !pattern.matches(node.host())) continue;
        node.is_partner = false;
        found = true;
      }
      if (!found) strangers_.push_back(name);
    }
    if (strangers_.size() == options_.only.size() && dispatcher_.has_time())
      throw UsageError(fmt::format("--only names none of the nodes, which are {}",
                                   compress_hosts(options_.nodes)));
  }

  /// With those of the tasks that any of the nodes lacks.
  Order order_for(Stage stage, int attempt, const Members& members, std::vector<Task> tasks) {
    std::erase_if(tasks, [&](const Task& task) {
      return std::ranges::none_of(members, [&](Count node) {
        return ledger_.state(stage, attempt, nodes()[node].address, task) == Entry::State::due;
      });
    });
    Order order = options_.common;
    order.stage = stage;
    order.attempt = attempt;
    order.tasks = std::move(tasks);
    if (stage == Stage::host) {
      order.backend = "cpu";
      order.devices.clear();
    }
    return order;
  }

  std::vector<Task> tasks_of(Stage stage, Count node) {
    const Programme& programme = programme_of(nodes()[node]);
    const bool has_any = programme.contains(stage) && applies(stage, nodes()[node], nodes().size());
    return has_any ? programme.at(stage) : std::vector<Task>();
  }

  /// Gives whether there was anything to do.
  bool send_to_node(Stage stage, int attempt, Count node, std::vector<Task> tasks) {
    Order order = order_for(stage, attempt, {node}, std::move(tasks));
    if (order.tasks.empty()) return false;
    const bool is_soak = stage == Stage::burn && attempt == 0 && options_.soak > Seconds(0);
    crew_.send(
        std::move(order), {node}, is_soak, [this, node](const Entry& entry, const Ending& ending) {
          const auto has_problem = [](const RankInfo& rank) { return !rank.problem.empty(); };
          const bool explains_itself =
              entry.has_failure ||
              (entry.run && std::ranges::any_of(entry.run->ranks, has_problem));
          ++ended_;
          if (!entry.is_complete() && !explains_itself)
            cut_short_.push_back({node, &entry, ending});
        });
    return true;
  }

  /// What befalls every node is more likely the job's end, or our own deadline, than their fault.
  /// An order that never began is given once more.
  void await_nodes(bool may_repeat = true) {
    dispatcher_.run();
    const bool befell_all =
        cut_short_.size() == std::exchange(ended_, 0) && crew_.active().size() == cut_short_.size();
    const std::vector<CutShort> cut_short = std::exchange(cut_short_, {});
    if (cut_short.empty()) return;
    dispatcher_.rest(time_for_a_signal);
    std::set<Count> asked;
    for (const CutShort& one : cut_short) asked.insert(one.node);
    // A witness shows that the launcher still works.
    for (const Count node : crew_.active()) {
      if (asked.size() == cut_short.size()) asked.insert(node);
    }
    crew_.call_roll({asked.begin(), asked.end()});
    for (const auto& [node, entry, ending] : cut_short) {
      if (!dispatcher_.has_time() || !nodes()[node].takes_part) continue;
      const Order& order = entry->order;
      const bool never_began = !entry->run && !ending.was_late;
      const std::string what =
          fmt::format("its {} stage {}", name_of(order.stage), how_it_ended(ending));
      if (never_began && may_repeat) {
        send_to_node(order.stage, order.attempt, node, order.tasks);
      } else {
        befell_all || never_began || is_no_crash(ending) ? crew_.excuse(node, what)
                                                         : crew_.lose(node, what);
      }
    }
    if (may_repeat) await_nodes(false);
  }

  void run_on_each_node(Stage stage) {
    Count busy = 0;
    for (const Count node : crew_.active())
      busy += send_to_node(stage, 0, node, tasks_of(stage, node)) ? 1 : 0;
    if (busy == 0) return;
    announce(name_of(stage), busy);
    if (stage == Stage::burn && options_.soak > Seconds(0)) {
      soak_clock_ = {};
      soak_left_ = burn_left();
      for (const Members& team : teams_of(crew_.active())) load_fabric(team);
    }
    await_nodes();
  }

  Seconds burn_left() {
    Seconds longest{};
    for (const Count node : crew_.active()) {
      Seconds left{};
      for (const Task& task : order_for(Stage::burn, 0, {node}, tasks_of(Stage::burn, node)).tasks)
        left += meant_to_last(task.request, nodes()[node].backend);
      longest = std::max(longest, left);
    }
    return longest;
  }

  /// One job after another, without the nodes that the last one lost, until the burn is due to end.
  void load_fabric(Members team) {
    constexpr Count cases_of_a_job = 1000;
    constexpr Seconds shortest_job{1};
    const Seconds left = soak_left_ - soak_clock_.elapsed();
    if (team.size() < 2 || left < shortest_job || options_.fabric_load.empty()) return;
    Order order = options_.common;
    order.stage = Stage::load;
    order.stop_after = left.count();
    order.info.seed += ledger_.entries().size();  // for other pairs
    for (Count i = 0; i < cases_of_a_job; ++i)
      order.tasks.push_back({options_.fabric_load[i % options_.fabric_load.size()]});
    crew_.send(std::move(order), team, true,
               [this, team](const Entry& entry, const Ending& ending) mutable {
                 const Count lost = std::erase_if(team, [&](Count node) {
                   return entry.failed_hosts.contains(nodes()[node].host());
                 });
                 if (lost > 0 || (ending.code && !entry.has_failure && entry.run &&
                                  entry.states.front() == Entry::State::ran))
                   return load_fabric(team);
                 for (const Count node : team)
                   blemish(nodes()[node], "the fabric was not loaded through the soak: its job " +
                                              how_it_ended(ending));
               });
  }

  /// One MPI job needs nodes of one back end, with as many devices.
  std::vector<Members> teams_of(const Members& members) {
    std::map<std::pair<std::string, int>, Members> by_kind;
    for (const Count node : members) {
      if (nodes()[node].takes_part)
        by_kind[{nodes()[node].backend, nodes()[node].devices}].push_back(node);
    }
    std::vector<Members> teams;
    for (auto& [kind, team] : by_kind) {
      if (team.size() > 1) teams.push_back(std::move(team));
    }
    return teams;
  }

  /// Goes on without the nodes that end its job, for as long as it finds any.
  void run_team(Stage stage, int attempt, Members team, const std::vector<Task>& tasks) {
    Order order = order_for(stage, attempt, team, tasks);
    if (team.size() < 2 || order.tasks.empty() || !dispatcher_.has_time()) return;
    if (attempt == 0) announce(name_of(stage), team.size());
    std::optional<Ending> broke_off;
    Task stuck_in;
    crew_.send(std::move(order), team, true, [&](const Entry& entry, const Ending& ending) {
      if (entry.is_complete()) return;
      broke_off = ending;
      stuck_in =
          entry.order
              .tasks[std::ranges::find(entry.states, Entry::State::due) - entry.states.begin()];
    });
    dispatcher_.run();
    if (!broke_off) return;
    dispatcher_.rest(time_for_a_signal);
    const auto shrinks = [&] {
      return std::erase_if(team, [&](Count node) { return !nodes()[node].takes_part; }) > 0;
    };
    if (dispatcher_.has_time()) review();
    crew_.call_roll(team);
    bool has_shrunk = shrinks();
    if (!has_shrunk && broke_off->code != exit_usage) {
      crew_.try_pairs(team, stuck_in);
      has_shrunk = shrinks();
    }
    if (has_shrunk) {
      run_team(stage, attempt, team, tasks);
    } else if (dispatcher_.has_time() && attempt == 0) {
      for (const Count node : team)
        nodes()[node].untested.push_back(
            fmt::format("the {} stage {}", name_of(stage), how_it_ended(*broke_off)));
    }
  }

  void run_across_nodes(Stage stage) {
    for (const Members& team : teams_of(crew_.active()))
      run_team(stage, 0, team, tasks_of(stage, team.front()));
  }

  /// Leaves out the nodes that are broken. One that is only slow stays, as its retest may clear it.
  void review() {
    if (std::exchange(reviewed_entries_, ledger_.entries().size()) == ledger_.entries().size())
      return;
    write_results();
    fleet_ = read_fleet({results_path()});
    verdict_ = judge(fleet_, options_.criteria);
    std::map<std::string_view, const Finding*> broken;
    for (const Finding& finding : verdict_.findings) {
      const auto is_final = [](const Symptom& one) {
        return one.severity == Severity::fail &&
               (one.evidence == Evidence::correctness || one.evidence == Evidence::hardware);
      };
      const Subject subject = finding.lead.subject;
      if ((subject == Subject::device || subject == Subject::node) &&
          std::ranges::any_of(finding.symptoms, is_final))
        broken.emplace(fleet_.hosts[finding.lead.at.host], &finding);
    }
    for (Candidate& node : nodes()) {
      if (!node.takes_part || !broken.contains(node.host())) continue;
      std::cerr << printable(broken[node.host()]->lead.reason)
                << "; it is left out of the later stages\n";
      node.takes_part = false;
    }
  }

  /// Gives whether there were suspects.
  bool retest(int attempt) {
    review();
    const std::vector<Retest> retests = plan_retests(verdict_, fleet_, nodes(), ledger_, attempt);
    std::set<Count> busy;
    for (const Retest& one : retests) {
      if (!order_for(one.stage, attempt, one.nodes, one.tasks).tasks.empty())
        busy.insert(one.nodes.begin(), one.nodes.end());
    }
    if (busy.empty()) return !retests.empty();
    if (attempt == 1 || burnt_again_) {
      announce("cooling down", busy.size());
      dispatcher_.rest(cool_down_for(options_.budget));
    }
    burnt_again_ = retests.back().stage == Stage::burn;
    announce(fmt::format("retest {}", attempt), busy.size());
    for (Count i = 0; i < retests.size(); ++i) {
      const auto& [stage, members, tasks] = retests[i];
      if (spans_nodes(stage)) {
        for (const Members& team : teams_of(members)) run_team(stage, attempt, team, tasks);
      } else if (nodes()[members.front()].takes_part) {
        send_to_node(stage, attempt, members.front(), tasks);
      }
      if (i + 1 == retests.size() || retests[i + 1].stage != stage) await_nodes();
    }
    return true;
  }

  struct CutShort {
    Count node;
    const Entry* entry;
    Ending ending;
  };

  const AcceptanceOptions& options_;
  Ledger ledger_;
  Dispatcher dispatcher_;
  Crew crew_;
  RunInfo own_;
  Stopwatch clock_;
  std::map<NodeKind, Programme> programmes_;
  std::vector<std::string> strangers_;
  std::vector<CutShort> cut_short_;
  Count ended_ = 0;
  Stopwatch soak_clock_;
  Seconds soak_left_{};
  bool burnt_again_ = false;
  Count reviewed_entries_ = 0;
  Fleet fleet_;
  Verdict verdict_;
};

}  // namespace

void run_acceptance(const AcceptanceOptions& options) { Acceptance(options).run(); }

}  // namespace shakedown
