#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "runner/accept/order.hpp"

namespace shakedown {

/// A node of an acceptance.
struct Candidate {
  std::string address;  ///< the launcher's name for it
  Presence presence;
  std::string lost;                    ///< why it has failed, if no result says so
  std::vector<std::string> untested;   ///< why it cannot pass, unless a resumed run does better
  std::vector<std::string> blemishes;  ///< why what it has run cannot make a pass
  bool is_under_test = false;          ///< unless the acceptance has ended in good order
  bool is_partner = false;
  bool takes_part = false;  ///< in the stages that are still to come
  std::string backend;      ///< once a stage has run on it
  int devices = 0;

  const std::string& host() const { return presence.host.empty() ? address : presence.host; }

  static void fields(auto& self, auto&& visit) {
    visit("address", self.address);
    visit("presence", self.presence);
    visit("lost", self.lost);
    visit("untested", self.untested);
    visit("blemishes", self.blemishes);
    visit("is_under_test", self.is_under_test);
  }
};

/// One order, and what came of it.
struct Entry {
  enum class State { due, skipped, ran };

  Order order;
  std::string stem;  ///< of the paths of its files
  std::optional<RunRecord> run;
  std::vector<State> states;  ///< for each task
  std::vector<std::string> why_skipped;
  bool has_failure = false;
  std::set<std::string> failed_hosts;
  /// By host: a part of a case that was skipped though the rest ran, such as one rail.
  std::map<std::string, std::string> left_out;

  bool is_complete() const;
};

/// All that an acceptance has ordered. Its folder is the only record, so that it can be resumed.
class Ledger {
 public:
  /// Reads what the folder holds. Throws UsageError.
  explicit Ledger(std::string folder);

  const std::deque<Entry>& entries() const { return entries_; }
  /// Gives the order a place for its output, and writes it as the entry's stem and ".order".
  Entry& add(Order order);
  /// Reads what the order has produced so far.
  void settle(Entry& entry);
  /// The same for each order that is not complete.
  void settle_all();

  Entry::State state(Stage stage, int attempt, const std::string& node, const Task& task) const;
  /// Empty unless it was skipped.
  std::string why_skipped(Stage stage, const std::string& node, const Task& task) const;

  /// Of the entry that ran the task.
  std::string left_out(Stage stage, const Candidate& node, const Task& task) const;

  std::vector<Candidate> read_candidates() const;
  void write_candidates(const std::vector<Candidate>& candidates) const;

  /// All the results as one file, with `own` as one more run.
  void write_results(const std::string& path, const RunRecord& own) const;

 private:
  using Key = std::tuple<Stage, int, std::string, std::string>;
  static Key key_of(Stage stage, int attempt, const std::string& node, const Task& task);
  std::string stem_of(Count index) const;

  std::string folder_;
  std::deque<Entry> entries_;
  std::map<Key, std::pair<const Entry*, Count>> done_;
};

}  // namespace shakedown
