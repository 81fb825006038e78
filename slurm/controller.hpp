#pragma once

#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/count.hpp"
#include "core/base/error.hpp"

// What Slurm says, through its own commands. Accounting is never asked, as many sites have none.
namespace shakedown::slurm {

struct Node {
  std::string name;
  std::string state;   ///< as sinfo has it: "idle", "drained*"
  std::string reason;  ///< why it is out of service; else empty
  std::optional<std::time_t> reason_time;
  Count gpus = 0;
  std::vector<std::string> features;

  bool is_drained() const { return state.starts_with("drain"); }
  bool is_in_service() const;
  /// In service, and answering.
  bool can_take_jobs() const { return is_in_service() && !state.ends_with('*'); }
  /// "drained (bad fan)".
  std::string condition() const;
};

struct Partition {
  std::vector<std::string> nodes;
  Seconds time_limit{0};  ///< zero if it has none
};

struct Cluster {
  std::map<std::string, Node> nodes;
  std::map<std::string, Partition> partitions;
  std::string default_partition;

  /// Null if there is none of that name.
  const Node* find(const std::string& name) const;
};

struct QueuedJob {
  std::string state;   ///< "PENDING"
  std::string reason;  ///< why it waits, or "None"
  std::string partitions;
  std::string required_nodes;
  Count node_count = 0;
  std::string nodes;
  std::string script_host;

  /// A state that we do not know is neither this nor the next.
  bool is_over() const;
  bool is_under_way() const;
  /// Under --no-kill, a job stays RUNNING even if the node that died was the one with its script.
  bool has_lost_script_host() const;
};

/// By id. Slurm forgets a job some minutes after its end.
using Queue = std::map<std::string, QueuedJob>;

/// Slurm was not there to ask, or did not answer.
struct NoAnswer : Error {
  using Error::Error;
};

/// Each call has a deadline, and throws NoAnswer.
class Controller {
 public:
  /// Takes the value of sbatch's --clusters, if it has one.
  explicit Controller(std::string cluster = "") : cluster_(std::move(cluster)) {}

  Cluster cluster() const;
  std::vector<std::string> reserved_nodes(const std::string& reservations) const;
  Queue queue(const std::vector<std::string>& ids) const;
  /// Gives the job's id. Throws UsageError if sbatch refuses it.
  std::string submit(const std::vector<std::string>& options, const std::string& script) const;
  /// Gives what the command prints.
  std::string ask(const std::vector<std::string>& words) const;

 private:
  std::string cluster_;
};

}  // namespace shakedown::slurm
