#include "runner/srun.hpp"

#include <algorithm>
#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "runner/process.hpp"

namespace shakedown {

std::string mpi_plugin_among(const std::string& listing, const std::string& mpi_library) {
  std::set<std::string> offered;
  for (const std::string& line : split(listing, '\n'))
    offered.insert(line.substr(line.find_last_of(" \t") + 1));  // older ones print "srun: pmix"
  const auto is = [library = lower_case(mpi_library)](const char* name) {
    return library.find(name) != std::string::npos;
  };
  if (is("cray")) return "";
  const bool is_open_mpi = is("open mpi") || is("spectrum");
  for (const char* plugin : {is_open_mpi ? "pmix" : "pmi2", is_open_mpi ? "pmi2" : "pmix"}) {
    if (offered.contains(plugin)) return plugin;
  }
  return "";
}

std::string choose_mpi_plugin(const std::string& mpi_library) {
  if (const auto chosen = lookup(current_environment(), "SLURM_MPI_TYPE")) return *chosen;
  if (!is_on_path("srun")) return "";
  constexpr Seconds patience{20};
  const Answer answer = ask_program({"srun", "--mpi=list"}, patience);
  return mpi_plugin_among(answer.output + "\n" + answer.errors, mpi_library);
}

}  // namespace shakedown
