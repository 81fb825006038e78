#pragma once

#include <string>
#include <vector>

#include "core/base/environment.hpp"
#include "slurm/sbatch_options.hpp"

// A site's defaults for `shakedown submit`.
namespace shakedown::slurm {

struct Site {
  SbatchOptions options;
  std::string mpi;
  std::vector<std::string> setup;  ///< lines of shell
};

/// SHAKEDOWN_SITE, else the user's site.toml, else the machine's. Empty if there is none.
std::string find_site_file(const Environment& environment);

/// Throws InputError.
Site read_site(const std::string& path);

/// Sets an option whose value we depend on, in Slurm's own form. Throws UsageError.
void set_checked(SbatchOptions& options, const std::string& name, const std::string& value);

/// Checks the options that were typed for sbatch in the same way, and refuses those that cannot
/// work. Throws UsageError.
SbatchOptions checked_options(const std::vector<std::string>& words);

}  // namespace shakedown::slurm
