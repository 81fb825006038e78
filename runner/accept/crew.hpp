#pragma once

#include "runner/accept/acceptance.hpp"
#include "runner/accept/dispatcher.hpp"

namespace shakedown {

/// The nodes of an acceptance: it starts orders on them, and finds out which have died.
class Crew {
 public:
  using Members = std::vector<Count>;
  using Done = std::function<void(const Entry&, const Ending&)>;

  Crew(const AcceptanceOptions& options, Ledger& ledger, Dispatcher& dispatcher);

  std::vector<Candidate>& nodes() { return nodes_; }
  /// Those that are still in.
  Members active() const;
  Count nodes_on_machine(const Candidate& node) const;

  /// Queues an order. Nodes that are one machine take turns, unless `all_at_once`.
  void send(Order order, const Members& members, bool all_at_once, Done done);
  /// Leaves out those that do not answer, or that have restarted.
  void call_roll(const Members& members);
  /// Leaves out those that fail the task with a node that passes it with another.
  void try_pairs(const Members& members, const Task& task);
  /// Reads the back end and the number of devices of each node from its results.
  void learn_devices();

  void lose(Count node, const std::string& why);
  void excuse(Count node, const std::string& why);

 private:
  Seconds limit_of(const Order& order) const;
  /// Gives those of the pairs that failed.
  std::vector<Members> shake_hands(const std::vector<Members>& pairs, const Task& task);
  /// Gives those that did not answer.
  std::map<Count, Ending> ask_presence(const Members& members);

  const AcceptanceOptions& options_;
  Ledger& ledger_;
  Dispatcher& dispatcher_;
  std::vector<Candidate> nodes_;
  std::map<std::string, std::set<Count>> on_machine_;
  std::set<Count> have_answered_;
};

/// Whether it ended with one of our codes that speak of no fault in the node.
bool is_no_crash(const Ending& ending);

/// Resuming does not take this back.
void blemish(Candidate& node, const std::string& why);

/// "ended with code 1: No route to host".
std::string how_it_ended(const Ending& ending);

}  // namespace shakedown
