// OSU's method: a window of non-blocking sends from one buffer into one buffer, then a short reply.
#include <array>

#include "parallel/pairs.hpp"

namespace shakedown {
namespace {

constexpr int window = 64;
constexpr int data_tag = 0;
constexpr int reply_tag = 2;

void send_windows(const End& end, Count batch) {
  std::array<MPI_Request, window> requests{};
  char reply = 0;
  for (Count i = 0; i < batch; ++i) {
    for (MPI_Request& request : requests) {
      MPI_Isend(end.outgoing, end.bytes, MPI_BYTE, end.partner, data_tag, MPI_COMM_WORLD, &request);
    }
    MPI_Waitall(window, requests.data(), MPI_STATUSES_IGNORE);
    MPI_Recv(&reply, 1, MPI_CHAR, end.partner, reply_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

void receive_windows(const End& end, Count batch) {
  std::array<MPI_Request, window> requests{};
  const char reply = 0;
  for (Count i = 0; i < batch; ++i) {
    for (MPI_Request& request : requests) {
      MPI_Irecv(end.incoming, end.bytes, MPI_BYTE, end.partner, data_tag, MPI_COMM_WORLD, &request);
    }
    MPI_Waitall(window, requests.data(), MPI_STATUSES_IGNORE);
    MPI_Send(&reply, 1, MPI_CHAR, end.partner, reply_tag, MPI_COMM_WORLD);
  }
}

void run_bandwidth(Case& test) {
  const Timing time = time_pairs(test, {send_windows, receive_windows, false});
  test.report_bandwidth(static_cast<double>(window * test.count("bytes")), time);
}

std::vector<Parameter> parameters() {
  std::vector<Parameter> all = message_parameters();
  all.insert(all.begin(), choice("direction", "From a rank to its peer", {"one_way"}));
  return all;
}

const Registration registration{{
    .name = "parallel.bandwidth",
    .summary = "Bandwidth from one rank to another",
    .parameters = parameters(),
    .metrics = {bandwidth_metric("64 x bytes / time, where time is one window and its reply")},
    .runs = Runs::across_ranks,
    .scope = Scope::link,
    .run = run_bandwidth,
}};

}  // namespace
}  // namespace shakedown
