#pragma once

#include <string>

#include "core/io/files.hpp"
#include "results/records.hpp"

namespace shakedown {

/// "[#####-----] 12/24  0:31 left  level1.gemm n=4096", cut to `width` columns.
std::string progress_bar(Count done, Count total, std::optional<Seconds> left,
                         const std::string& running, Count width);

/// A bar on a terminal, and one line for each case in a log. Failures are printed as they happen.
class Progress {
 public:
  Progress(Count done, Count total);

  void start_case(const std::string& name);
  void end_case(const CaseRecord& finished);
  void erase_bar() const;

 private:
  Descriptor terminal_;
  Count done_before_;
  Count done_;
  Count total_;
  Stopwatch clock_;
};

}  // namespace shakedown
