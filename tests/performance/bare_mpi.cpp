// The loops of parallel.latency and parallel.bandwidth with no harness round them, on two ranks.
// "bare-mpi BYTES" prints the latency in us and the bandwidth in GB/s.
#include <mpi.h>

#include <array>
#include <cstdio>
#include <string>
#include <vector>

namespace {

/// The mean seconds of one call, over about a quarter of a second.
template <typename Body>
double seconds_of(const Body& body) {
  double each = 0;
  int repetitions = 10;
  for (const double target : {0.02, 0.25, 0.0}) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (int i = 0; i < repetitions; ++i) body();
    each = (MPI_Wtime() - start) / repetitions;
    repetitions = 10 + static_cast<int>(target / each);
    MPI_Bcast(&repetitions, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
  return each;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int other = 1 - rank;
  const int bytes = argc > 1 ? std::stoi(argv[1]) : 8;
  std::vector<char> out(bytes, 'x');
  std::vector<char> in(bytes);
  const auto send = [&](int count) {
    MPI_Send(out.data(), count, MPI_BYTE, other, 0, MPI_COMM_WORLD);
  };
  const auto receive = [&](int count) {
    MPI_Recv(in.data(), count, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };

  const double round_trip = seconds_of([&] {
    if (rank == 0) send(bytes);
    receive(bytes);
    if (rank == 1) send(bytes);
  });
  constexpr int window = 64;
  std::array<MPI_Request, window> requests{};
  const double one_window = seconds_of([&] {
    for (MPI_Request& request : requests) {
      if (rank == 0) MPI_Isend(out.data(), bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, &request);
      if (rank == 1) MPI_Irecv(in.data(), bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, &request);
    }
    MPI_Waitall(window, requests.data(), MPI_STATUSES_IGNORE);
    rank == 0 ? receive(1) : send(1);
  });
  if (rank == 0) std::printf("%g %g\n", round_trip / 2 * 1e6, 1e-9 * window * bytes / one_window);
  MPI_Finalize();
}
