// Preloaded, this damages the members of the clusters that rank 1 of parallel.qtc sends rank 2, as
// SICK_CLUSTERS says: "twice" names one of them twice, and "wild" names no point at all.
#include <mpi.h>

#include <cstdint>
#include <cstdlib>
#include <string_view>

int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm group) {
  constexpr int victim = 2;
  const int result = PMPI_Bcast(buffer, count, type, root, group);
  const char* const fault = std::getenv("SICK_CLUSTERS");
  int me = 0;
  PMPI_Comm_rank(group, &me);
  if (fault == nullptr || me != victim || root != 1 || type != MPI_INT32_T || count < 2) {
    return result;
  }
  auto* const members = static_cast<std::int32_t*>(buffer);
  members[0] = std::string_view(fault) == "wild" ? INT32_MAX : members[1];
  return result;
}
