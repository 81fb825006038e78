#include "runner/accept/ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "results/conditions.hpp"
#include "results/merge.hpp"
#include "results/store.hpp"
#include "runner/recording.hpp"

namespace shakedown {
namespace {

using State = Entry::State;

bool blames_nobody(const Measurement& row) { return is_failure(row.status) && row.host.empty(); }

struct EntryReader : ResultSink {
  explicit EntryReader(Entry& filled) : entry(filled) {}
  void add_run(const RunRecord& run) override {
    entry.run = RunRecord{run.info, run.ranks, run.plan};
  }
  void add_case(const CaseRecord& finished) override {
    State state = State::skipped;
    bool ended_the_job = false;
    for (const Measurement& row : finished.measurements) {
      entry.has_failure = entry.has_failure || is_failure(row.status);
      if (is_failure(row.status)) entry.failed_hosts.insert(row.host);
      ended_the_job = ended_the_job || row.message.ends_with(job_was_ended) || blames_nobody(row);
      if (row.status == Status::skipped) {
        entry.why_skipped.at(finished.step) = row.message;
      } else if (row.status != Status::ok || !is_telemetry(row.metric)) {
        state = State::ran;
      }
    }
    for (const Measurement& row : finished.measurements) {
      if (state == State::ran && row.status == Status::skipped && !row.host.empty())
        entry.left_out[row.host] = row.message;
    }
    // The nodes that are not at fault have yet to run it.
    entry.states.at(finished.step) = ended_the_job ? State::due : state;
  }
  Entry& entry;
};

/// What is missing is told for each node, by the acceptance's own run. So a stage's plan keeps only
/// what it did, and a fact is kept only where it is new.
class Joiner : public ResultSink {
 public:
  Joiner(ResultSink& next, const std::deque<Entry>& entries) : next_(next), all_(entries) {
    for (const Entry& entry : entries) {
      if (entry.run) entries_[entry.run->info.id] = &entry;
    }
  }

  void add_run(const RunRecord& given) override {
    RunRecord run = given;
    if (const auto found = entries_.find(run.info.id); found != entries_.end()) {
      const Entry& entry = *found->second;
      std::erase_if(run.plan,
                    [&](const PlanRow& row) { return entry.states.at(row.step) == State::due; });
      // A retest must come after what it repeats, even by a clock that is wrong.
      if (entry.order.attempt > 0) run.info.time = std::max(run.info.time, latest_);
      std::erase_if(run.inventory, [&](const InventoryRow& row) {
        std::string& known =
            facts_[fmt::format("{}\n{}\n{}\n{}", row.host, row.device, row.component, row.name)];
        return std::exchange(known, row.value) == row.value;
      });
    }
    latest_ = std::max(latest_, run.info.time);
    next_.add_run(run);
  }

  void add_case(const CaseRecord& finished) override {
    if (std::ranges::none_of(finished.measurements, blames_nobody)) return next_.add_case(finished);
    const Entry& entry = *entries_.at(finished.run);
    CaseRecord placed = finished;
    for (Measurement& row : placed.measurements) {
      if (!blames_nobody(row)) continue;
      if (entry.order.nodes.size() == 1) {
        row.scope = Scope::node;
        row.host = entry.run->ranks.at(0).host;
      } else if (passed_with_fewer(entry, entry.order.tasks.at(finished.step))) {
        row.status = Status::skipped;
        row.message = "it failed until a node that has failed was left out: " + row.message;
      }
    }
    next_.add_case(placed);
  }

 private:
  bool passed_with_fewer(const Entry& failed, const Task& task) const {
    return std::ranges::any_of(all_, [&](const Entry& other) {
      const Order& order = other.order;
      if (order.stage != failed.order.stage || order.nodes.size() >= failed.order.nodes.size() ||
          std::ranges::count(failed.order.nodes, order.nodes.front()) == 0) {
        return false;
      }
      const auto same = std::ranges::find(order.tasks, task.name(), &Task::name);
      return same != order.tasks.end() && other.states[same - order.tasks.begin()] == State::ran;
    });
  }

  ResultSink& next_;
  const std::deque<Entry>& all_;
  std::unordered_map<std::string, const Entry*> entries_;
  std::unordered_map<std::string, std::string> facts_;
  std::string latest_;
};

}  // namespace

bool Entry::is_complete() const { return std::ranges::count(states, State::due) == 0; }

Ledger::Ledger(std::string folder) : folder_(std::move(folder)) {
  while (file_exists(stem_of(entries_.size()) + ".order")) {
    const std::string stem = stem_of(entries_.size());
    Entry& entry = entries_.emplace_back(Entry{decode<Order>(read_note(stem + ".order")), stem});
    entry.order.output = stem + ".h5";  // the folder may have moved
    settle(entry);
  }
}

std::string Ledger::stem_of(Count index) const {
  return fmt::format("{}/{:05}", folder_, index + 1);
}

Ledger::Key Ledger::key_of(Stage stage, int attempt, const std::string& node, const Task& task) {
  return {stage, attempt, node, task.name()};
}

Entry& Ledger::add(Order order) {
  const std::string stem = stem_of(entries_.size());
  order.output = stem + ".h5";
  write_note(stem + ".order", encode(order));
  Entry& entry = entries_.emplace_back(Entry{std::move(order), stem});
  entry.states.resize(entry.order.tasks.size());
  return entry;
}

void Ledger::settle(Entry& entry) {
  const Order& order = entry.order;
  entry.states.assign(order.tasks.size(), State::due);
  entry.why_skipped.assign(order.tasks.size(), "");
  if (order.tasks.empty()) return;
  try {
    EntryReader reader(entry);
    read_results(order.output, reader);
  } catch (const InputError&) {  // it never began, or its node died as it did
    entry.run.reset();
    entry.states.assign(order.tasks.size(), State::due);
  }
  for (Count step = 0; step < order.tasks.size(); ++step) {
    if (entry.states[step] == State::due) continue;
    for (const std::string& node : order.nodes)
      done_[key_of(order.stage, order.attempt, node, order.tasks[step])] = {&entry, step};
  }
}

void Ledger::settle_all() {
  for (Entry& entry : entries_) {
    if (!entry.is_complete()) settle(entry);
  }
}

State Ledger::state(Stage stage, int attempt, const std::string& node, const Task& task) const {
  const auto found = done_.find(key_of(stage, attempt, node, task));
  return found == done_.end() ? State::due : found->second.first->states[found->second.second];
}

std::string Ledger::why_skipped(Stage stage, const std::string& node, const Task& task) const {
  if (state(stage, 0, node, task) != State::skipped) return "";
  const auto& [entry, step] = done_.at(key_of(stage, 0, node, task));
  return entry->why_skipped[step];
}

std::string Ledger::left_out(Stage stage, const Candidate& node, const Task& task) const {
  const auto found = done_.find(key_of(stage, 0, node.address, task));
  if (found == done_.end()) return "";
  const auto& by_host = found->second.first->left_out;
  return by_host.contains(node.host()) ? by_host.at(node.host()) : "";
}

std::vector<Candidate> Ledger::read_candidates() const {
  const std::string path = folder_ + "/nodes";
  return file_exists(path) ? decode<std::vector<Candidate>>(read_note(path))
                           : std::vector<Candidate>();
}

void Ledger::write_candidates(const std::vector<Candidate>& candidates) const {
  write_note(folder_ + "/nodes", encode(candidates));
}

void Ledger::write_results(const std::string& path, const RunRecord& own) const {
  std::vector<std::string> files;
  for (const Entry& entry : entries_) {
    if (entry.run && entry.order.stage != Stage::handshake) files.push_back(entry.order.output);
  }
  write_store(path, [&](ResultSink& sink) {
    Joiner joiner(sink, entries_);
    merge_results(files, joiner, {own});
  });
}

}  // namespace shakedown
