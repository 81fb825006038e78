#include "runner/accept/crew.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "core/base/text.hpp"
#include "runner/accept/budget.hpp"

namespace shakedown {

std::string how_it_ended(const Ending& ending) {
  const std::string how = ending.was_late ? "fell silent or passed its deadline"
                          : ending.code   ? fmt::format("ended with code {}", *ending.code)
                                          : "was stopped";
  return ending.last_words.empty() ? how : how + ": " + ending.last_words;
}

bool is_no_crash(const Ending& ending) {
  return ending.code == exit_passed || ending.code == exit_usage || ending.code == exit_incomplete;
}

void blemish(Candidate& node, const std::string& why) {
  if (std::ranges::count(node.blemishes, why) == 0) node.blemishes.push_back(why);
}

Crew::Crew(const AcceptanceOptions& options, Ledger& ledger, Dispatcher& dispatcher)
    : options_(options),
      ledger_(ledger),
      dispatcher_(dispatcher),
      nodes_(ledger.read_candidates()) {
  std::map<std::string, Count> known;
  for (const Candidate& node : nodes_) known.emplace(node.address, known.size());
  for (const std::string& address : options.nodes) {
    if (known.emplace(address, nodes_.size()).second) nodes_.push_back({address});
    Candidate& node = nodes_[known[address]];
    node.takes_part = node.lost.empty();

    node.untested.clear();
    if (options.untested.contains(address)) blemish(node, options.untested.at(address));
  }
  for (Candidate& node : nodes_) {
    if (!node.takes_part && node.lost.empty() && node.is_under_test)
      node.untested = {"the job was cut off, and the node is no longer among its nodes"};
  }
  learn_devices();
}

Crew::Members Crew::active() const {
  Members members;
  for (Count i = 0; i < nodes_.size(); ++i) {
    if (nodes_[i].takes_part) members.push_back(i);
  }
  return members;
}

Count Crew::nodes_on_machine(const Candidate& node) const {
  const auto found = on_machine_.find(node.presence.boot);
  return found == on_machine_.end() ? 1 : found->second.size();
}

void Crew::lose(Count node, const std::string& why) {
  std::cerr << printable(fmt::format("{} has failed: {}", nodes_[node].host(), why)) << '\n';
  nodes_[node].lost = why;
  nodes_[node].takes_part = false;
}

void Crew::excuse(Count node, const std::string& why) {
  std::cerr << printable(fmt::format("{} is left out: {}", nodes_[node].host(), why)) << '\n';
  nodes_[node].untested.push_back(why);
  nodes_[node].takes_part = false;
}

void Crew::learn_devices() {
  std::map<std::string_view, const RunRecord*> runs;
  for (const Entry& entry : ledger_.entries()) {
    const Stage stage = entry.order.stage;
    if (entry.run && (stage == Stage::node || stage == Stage::burn) && !entry.run->ranks.empty())
      runs[entry.order.nodes.front()] = &*entry.run;
  }
  for (Candidate& node : nodes_) {
    const auto run = runs.find(node.address);
    if (run != runs.end()) {
      node.backend = run->second->ranks.front().backend;
      node.devices = static_cast<int>(run->second->ranks.size());
    } else if (options_.common.backend == "cpu" ||
               (options_.common.backend == "auto" && node.presence.gpus == 0)) {
      node.backend = "cpu";
      node.devices = 1;
    } else {
      node.backend = options_.common.backend;
      node.devices = static_cast<int>(node.presence.gpus);
    }
  }
}

/// Generous, as each case has a timeout of its own, and this is for what escapes that.
Seconds Crew::limit_of(const Order& order) const {
  if (order.tasks.empty()) return roll_call_limit(options_.budget);
  constexpr Seconds for_each_case{10};
  constexpr int timeouts = 5;  // a device is given up after three
  Seconds limit = options_.budget / 2 + timeouts * Seconds(order.timeout);
  if (order.stop_after > 0) return limit + Seconds(order.stop_after);
  for (const Task& task : order.tasks) {
    const Benchmark& benchmark = find_benchmark(task.request.benchmark);
    limit += for_each_case + (benchmark.runs == Runs::across_ranks
                                  ? Seconds(order.timeout)
                                  : 1.1 * meant_to_last(task.request, order.backend));
  }
  return limit;
}

void Crew::send(Order order, const Members& members, bool all_at_once, Done done) {
  if (!dispatcher_.has_time()) return;
  bool shares_cores = false;
  for (const Count node : members) {
    order.nodes.push_back(nodes_[node].address);
    shares_cores = shares_cores || nodes_on_machine(nodes_[node]) > 1;
  }
  const Candidate& first = nodes_[members.front()];
  Entry& entry = ledger_.add(std::move(order));
  std::vector<std::string> words = options_.launcher.command(
      entry.order.nodes, ranks_for(entry.order.stage, first), first.presence.gpus);
  words.insert(words.end(), {own_program(), order_command, entry.stem + ".order"});
  dispatcher_.add({.words = std::move(words),
                   .environment = options_.launcher.environment_for(shares_cores),
                   .log = entry.stem + ".log",
                   .results = entry.order.output,
                   .lane = shares_cores && !all_at_once ? first.presence.boot : "",
                   .limit = limit_of(entry.order),
                   .longest_silence = roll_call_limit(options_.budget),
                   .cannot_wait = all_at_once && !entry.order.tasks.empty(),
                   .done = [this, &entry, then = std::move(done)](const Ending& ending) {
                     ledger_.settle(entry);
                     then(entry, ending);
                   }});
}

std::map<Count, Ending> Crew::ask_presence(const Members& members) {
  std::map<Count, Ending> silent;
  for (const Count index : members) {
    Order order = options_.common;
    order.stage = Stage::roll_call;
    send(order, {index}, true, [&, index](const Entry& entry, const Ending& ending) {
      if (!file_exists(entry.order.output)) {
        silent[index] = ending;
        return;
      }
      Candidate& node = nodes_[index];
      const std::string boot =
          std::exchange(node.presence, decode<Presence>(read_note(entry.order.output))).boot;
      if (!node.presence.boot.empty()) on_machine_[node.presence.boot].insert(index);
      const bool is_first = have_answered_.insert(index).second;
      const bool was_under_test = std::exchange(node.is_under_test, true);
      if (boot.empty() || boot == node.presence.boot || !was_under_test) return;
      if (!is_first) return lose(index, "it restarted during the test");
      blemish(
          node,
          "it has restarted since the job was cut off; if nobody restarted it, suspect its power");
    });
  }
  dispatcher_.run();
  return silent;
}

void Crew::call_roll(const Members& members) {
  std::map<Count, Ending> silent = ask_presence(members);
  // A busy controller refuses a step now and then.
  for (const Seconds pause : {Seconds(1), roll_call_limit(options_.budget) / 8}) {
    Members refused;
    for (const auto& [index, ending] : silent) {
      if (!ending.was_late) refused.push_back(index);
    }
    if (refused.empty()) break;
    dispatcher_.rest(pause);
    for (const Count index : refused) silent.erase(index);
    silent.merge(ask_presence(refused));
  }
  if (!dispatcher_.has_time()) return;
  for (const auto& [index, ending] : silent) {
    // If none answers, or the program is not there, the fault is not the node's hardware.
    constexpr int not_found = 127;
    const bool is_set_up_wrongly = is_no_crash(ending) || ending.code == not_found;
    const std::string what = "does not answer: its launcher " + how_it_ended(ending);
    silent.size() == members.size() || is_set_up_wrongly ? excuse(index, "the node " + what)
                                                         : lose(index, "it " + what);
  }
}

std::vector<Crew::Members> Crew::shake_hands(const std::vector<Members>& pairs, const Task& task) {
  std::vector<Members> failed;
  for (const Members& pair : pairs) {
    Order order = options_.common;
    order.stage = Stage::handshake;
    order.tasks = {task};
    send(order, pair, true, [&failed, pair](const Entry& entry, const Ending& /*ending*/) {
      if (!entry.is_complete() || entry.has_failure) failed.push_back(pair);
    });
  }
  dispatcher_.run();
  return failed;
}

void Crew::try_pairs(const Members& members, const Task& task) {
  if (members.size() < 3) return;
  std::vector<Members> pairs;
  for (Count i = 0; i < members.size(); i += 2)
    pairs.push_back({members[i], members[(i + 1) % members.size()]});
  if (members.size() == 3) pairs.push_back({members[1], members[2]});
  const std::vector<Members> failed = shake_hands(pairs, task);
  Members sound;
  for (const Members& pair : pairs) {
    if (std::ranges::count(failed, pair) == 0) sound.insert(sound.end(), pair.begin(), pair.end());
  }
  if (sound.empty()) return;
  pairs.clear();
  for (const Count node : members) {
    if (std::ranges::count(sound, node) == 0)
      pairs.push_back({node, sound[pairs.size() % sound.size()]});
  }
  for (const Members& pair : shake_hands(pairs, task)) {
    if (dispatcher_.has_time())
      lose(pair[0], fmt::format("it fails {} with {}, which passes it with another node",
                                task.request.benchmark, nodes_[pair[1]].host()));
  }
}

}  // namespace shakedown
