// Every rank has all the points, and the seeds are dealt out like cards. In each round the ranks
// agree on the best claim, and its owner sends the members. Each rank verifies its own seeds
// against its labels, so the whole is right if all have the same labels and seeds.
#include <fmt/format.h>

#include <algorithm>

#include "level2/qtc/clustering.hpp"
#include "parallel/checksum.hpp"
#include "parallel/host_mirror.hpp"

namespace shakedown::qtc {
namespace {

/// A damaged message must not take a kernel out of its arrays.
void check_members(std::span<const Id> members, Count n) {
  for (const Id member : members) {
    if (static_cast<Count>(member) < n) continue;
    throw WrongResult(
        fmt::format("a cluster arrived with the member {}, which is no point", member));
  }
}

void cluster_together(const Case& test, const Clustering& clustering, const HostMirror<Id>& mirror,
                      PhaseClock& clock) {
  Engine& engine = clustering.engine();
  const Count room = mirror.on_device().size();
  Id* const proposal = mirror.data();
  clock.queue([&] { engine.start(); });
  for (Count round = 0; round < clustering.size(); ++round) {
    clock.run(Phase::compute, test.stream(), [&] { engine.propose(); });
    mirror.fetch({0, room}, clock);
    std::int64_t claim =
        clock.failure() || proposal[0] == 0 ? 0 : claim_of(proposal[0], proposal[1]);
    MPI_Allreduce(MPI_IN_PLACE, &claim, 1, MPI_INT64_T, MPI_MAX, communicator_of(test));
    const Id size = std::min(size_of(claim), static_cast<Id>(room - 1));
    if (size >= 2) {
      proposal[0] = size;
      proposal[1] = seed_of(claim);
      MPI_Bcast(proposal + 2, size - 1, MPI_INT32_T, seed_of(claim) % test.team().size(),
                communicator_of(test));
    }
    clock.lap(Phase::mpi);
    if (size < 2) break;
    clock.queue([&] { check_members({proposal + 1, proposal + 1 + size}, clustering.size()); });
    mirror.deliver({0, static_cast<Count>(size) + 1}, clock);
    clock.queue([&] { engine.take(static_cast<Id>(round)); });
  }
  clock.run(Phase::compute, test.stream(), [&] { engine.finish(); });
}

void check_same_as_first_rank(const Case& test, const HostVector<Id>& mine, const char* name) {
  HostVector<Id> first = mine;
  MPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_INT32_T, 0, communicator_of(test));
  on_all_ranks(test, [&] {
    if (first != mine) throw WrongResult(fmt::format("its {} differ from the first rank's", name));
  });
}

void run_qtc(Case& test) {
  require_own_device(test);
  const Clustering clustering(test,
                              {static_cast<Count>(test.team().me), test.team().members.size()});
  const HostMirror<Id> mirror(test.stream(), clustering.proposal(), !test.device().info().is_gpu());

  const PhasedTiming time = time_phases(
      test, [&](PhaseClock& clock) { cluster_together(test, clustering, mirror, clock); });

  Clustering::Verified verified;
  on_all_ranks(test, [&] { verified = clustering.verify(); });
  check_same_as_first_rank(test, verified.labels, "labels");
  check_same_as_first_rank(test, verified.seeds, "seeds");
  MPI_Allreduce(MPI_IN_PLACE, &verified.updates, 1, MPI_UINT64_T, MPI_SUM, communicator_of(test));
  const cpu::Range share = my_share(test, clustering.size());
  Checksum of_labels;
  of_labels.add(share,
                [&](Count i) { return static_cast<Count>(verified.labels[share.begin + i]); });
  const double checksum = of_labels.of_all_ranks(test);
  clustering.report(verified.updates, verified.clusters, time.total);
  test.report("checksum", {checksum});
  report_phases(test, time);
}

std::vector<Metric> metrics_with_checksum() {
  std::vector<Metric> all = metrics();
  all.push_back(Checksum::metric("label i"));
  return all;
}

const Registration registration{{
    .name = "parallel.qtc",
    .summary = "Quality-threshold clustering, with the seeds dealt out to the ranks",
    .parameters = parameters(),
    .metrics = with_phase_metrics(metrics_with_checksum()),
    .input = input(),
    .runs = Runs::across_ranks,
    .scope = Scope::job,
    .check = check_input,
    .uses_device = [](const Params&) { return true; },
    .scaling = Scaling{"updates for each rank, roughly", 3},
    .run = run_qtc,
}};

}  // namespace
}  // namespace shakedown::qtc
