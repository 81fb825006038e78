#pragma once

#include <string>

namespace shakedown {

/// While this lives, a signal that ends the job syncs the journal, says how to go on, and exits.
/// There is only about a second, which is not enough to write the HDF5 file.
class Interruption {
 public:
  Interruption(int journal_descriptor, const std::string& results_path);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  /// A failure outranks being incomplete.
  static void note_failure();
};

}  // namespace shakedown
