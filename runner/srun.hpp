#pragma once

#include <string>

namespace shakedown {

/// The value for srun's --mpi that suits this MPI library, of those that `srun --mpi=list` printed.
/// Empty where the site's default is the best guess.
std::string mpi_plugin_among(const std::string& listing, const std::string& mpi_library);

/// The same, asking srun. SLURM_MPI_TYPE wins where it is set.
std::string choose_mpi_plugin(const std::string& mpi_library);

}  // namespace shakedown
