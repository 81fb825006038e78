// MPI's default error handler ends the job, so no call here returns a failure.
#include "parallel/mpi_group.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <climits>
#include <thread>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "parallel/watchdog.hpp"
#include "results/summary.hpp"
#include "runner/deadline.hpp"

namespace shakedown {
namespace {

/// MPI_Wait spins, which halves the speed of a worker on the same core. The naps start short, so
/// that ranks which arrive together lose little.
void sleep_until_done(MPI_Request& request) {
  using std::chrono::microseconds;
  constexpr int tests_before_a_nap = 10;  // each test moves a collective on by one stage at most
  const Stopwatch clock;
  while (true) {
    for (int test = 0; test < tests_before_a_nap; ++test) {
      int done = 0;
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      if (done != 0) return;
    }
    std::this_thread::sleep_for(
        std::clamp<Seconds>(clock.elapsed() / 8, microseconds(20), microseconds(1000)));
  }
}

int as_count(Count bytes) {
  if (bytes > INT_MAX)
    throw Error("the ranks have over 2 GiB of samples for one case; use fewer --passes");
  return static_cast<int>(bytes);
}

class MpiSubgroup : public Subgroup {
 public:
  MpiSubgroup(MPI_Comm ranks, MainThread& main_thread) : ranks_(ranks), main_thread_(main_thread) {}
  MpiSubgroup(const MpiSubgroup&) = delete;
  MpiSubgroup& operator=(const MpiSubgroup&) = delete;
  ~MpiSubgroup() override { MPI_Comm_free(&ranks_); }

  int communicator() const override { return MPI_Comm_c2f(ranks_); }
  double max(double value) override {
    main_thread_.has_met = true;  // a case's first agreement is its meeting
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, ranks_);
    return value;
  }

 private:
  MPI_Comm ranks_;
  MainThread& main_thread_;
};

class MpiGroup : public Group {
 public:
  MpiGroup() {
    // Any thread level above SINGLE adds over 40% to the latency of small messages.
    MPI_Init(nullptr, nullptr);
    MPI_Comm_dup(MPI_COMM_WORLD, &world_);  // apart from the benchmarks' messages
    MPI_Comm_rank(world_, &rank_);
    MPI_Comm_size(world_, &size_);
  }

  ~MpiGroup() override {
    // The others wait here, asleep, while rank 0 writes the file.
    MPI_Request request;
    MPI_Ibarrier(world_, &request);
    await(request);
    watchdog_.reset();
    // Rank 0 gives up sooner, with the exit code of the run, unless it is the one that is stuck.
    constexpr Seconds time_to_finalize{30};
    Deadline deadline;
    deadline.set(time_to_finalize, [] { std::_Exit(exit_incomplete); });
    MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::string library() const override { return mpi_library_name(); }

  std::vector<std::string> gather(const std::string& bytes) override {
    const int length = as_count(bytes.size());
    std::vector<int> lengths(rank_ == 0 ? size_ : 0);
    MPI_Request request;
    MPI_Igather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, world_, &request);
    await(request);

    std::vector<int> starts;
    Count total = 0;
    for (const int each : lengths) {
      starts.push_back(as_count(total));
      total += each;
    }
    std::string joined(as_count(total), '\0');
    MPI_Igatherv(bytes.data(), length, MPI_BYTE, joined.data(), lengths.data(), starts.data(),
                 MPI_BYTE, 0, world_, &request);
    await(request);
    std::vector<std::string> all(lengths.size());
    for (Count i = 0; i < all.size(); ++i) all[i] = joined.substr(starts[i], lengths[i]);
    return all;
  }

  std::string broadcast(std::string bytes) override {
    // Most messages are short enough to travel with their length.
    struct {
      int length;
      std::array<char, 60> start;
    } head{as_count(bytes.size()), {}};
    bytes.copy(head.start.data(), head.start.size());
    broadcast_bytes(&head, sizeof head);
    if (head.length <= std::ssize(head.start))
      return {head.start.data(), static_cast<Count>(head.length)};
    bytes.resize(head.length);
    broadcast_bytes(bytes.data(), head.length);
    return bytes;
  }

  std::unique_ptr<Subgroup> split(std::optional<int> number) override {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(world_, number.value_or(MPI_UNDEFINED), rank_, &part);
    main_thread_.team = number.value_or(-1);
    return number ? std::make_unique<MpiSubgroup>(part, main_thread_) : nullptr;
  }

  void join_node(int node) override { MPI_Comm_split(world_, node, rank_, &node_); }

  void node_barrier() override {
    MPI_Request request;
    MPI_Ibarrier(node_, &request);
    await(request);
  }

  std::vector<std::string> start_watch(Seconds timeout) override {
    return watchdog_.emplace(*this, main_thread_, timeout).warnings();
  }

  Watch& watch() override { return *watchdog_; }

  [[noreturn]] void abort(int exit_code) override {
    // MPI_Abort can hang too, if a node has gone.
    constexpr std::chrono::seconds patience{2};
    std::thread([=] {
      std::this_thread::sleep_for(patience);
      std::_Exit(exit_code);
    }).detach();
    MPI_Abort(MPI_COMM_WORLD, exit_code);
    std::_Exit(exit_code);
  }

 private:
  void await(MPI_Request& request) {
    main_thread_.sleeps_for_others = true;
    sleep_until_done(request);
    main_thread_.sleeps_for_others = false;
  }

  void broadcast_bytes(void* data, int length) {
    MPI_Request request;
    MPI_Ibcast(data, length, MPI_BYTE, 0, world_, &request);
    await(request);
  }

  MPI_Comm world_ = MPI_COMM_NULL;
  MPI_Comm node_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  MainThread main_thread_;
  std::optional<Watchdog> watchdog_;
};

}  // namespace

std::string mpi_library_name() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string_view whole = text.data();
  return printable(trim(whole.substr(0, whole.find_first_of(",\n"))));
}

std::unique_ptr<Group> join_group(const Launch& launch) {
  if (!launch.is_launched()) return std::make_unique<Alone>();
  if (!launch.can_connect) throw NoWorld(*world_mismatch(launch, 1));
  auto group = std::make_unique<MpiGroup>();
  if (const auto mismatch = world_mismatch(launch, group->size())) throw NoWorld(*mismatch);
  return group;
}

}  // namespace shakedown
