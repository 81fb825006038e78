#include "core/benchmark/verification.hpp"

#include <fmt/format.h>

#include "core/base/error.hpp"

namespace shakedown {

void Mismatches::add(Count count, Count index, double found, Expected expected) {
  const std::scoped_lock lock(mutex_);
  if (count_ == 0 || index < first_) {
    first_ = index;
    found_ = found;
    expected_ = expected;
  }
  count_ += count;
}

void Mismatches::check(const std::string& array, Count size) const {
  if (count_ == 0) return;
  const std::string within =
      expected_.tolerance == 0 ? "" : fmt::format(" within {:.2g}", expected_.tolerance);
  throw WrongResult(fmt::format("{}[{}] is {}, expected {}{}; {} of {} elements wrong", array,
                                first_, found_, expected_.value, within, count_, size));
}

}  // namespace shakedown
