// Each value must name a pair of the input, and (key, origin) must rise strictly. Then no origin
// comes twice, so the n of them are a permutation: the only one that is both ordered and stable.
#include "level1/sort/verify.hpp"

#include <fmt/format.h>

#include <mutex>
#include <string>

#include "core/cpu/threads.hpp"

namespace shakedown::sort {
namespace {

struct Source {
  Word key = 0;
  Count origin = 0;
};

/// What is wrong with `found` coming after `before`, or null.
const char* fault_of(Source before, Source found) {
  if (found.key > before.key) return nullptr;
  if (found.key < before.key) return "out of order";
  if (found.origin == before.origin) return "a repeat";
  return found.origin < before.origin ? "not stable" : nullptr;
}

struct Fault {
  Count index = 0;
  std::string cause;  ///< empty if there is none
};

Fault first_fault(std::span<const Word> values, const std::function<Word(Count)>& key_of,
                  cpu::Range range) {
  // The element before the range is read too, so that the seams between threads are checked.
  const Count first = range.begin == 0 ? 0 : range.begin - 1;
  Source before;
  for (Count i = first; i < range.end; ++i) {
    const Count origin = origin_of(values[i]);
    if (origin >= values.size()) return {i, "not a value of the input"};
    const Source found{key_of(origin), origin};
    if (const char* fault = i == first ? nullptr : fault_of(before, found)) {
      return {i, fmt::format("{}: pair {} with key {} follows pair {} with key {}", fault,
                             found.origin, found.key, before.origin, before.key)};
    }
    before = found;
  }
  return {};
}

}  // namespace

void check_values(std::span<const Word> values, const std::function<Word(Count)>& key_of) {
  std::mutex mutex;
  Fault first;
  cpu::parallel_for(values.size(), [&](cpu::Range share) {
    const Fault fault = first_fault(values, key_of, share);
    if (fault.cause.empty()) return;
    const std::scoped_lock lock(mutex);
    if (first.cause.empty() || fault.index < first.index) first = fault;
  });
  if (first.cause.empty()) return;
  throw WrongResult(fmt::format("output_values[{}] is {}, which is {}", first.index,
                                values[first.index], first.cause));
}

}  // namespace shakedown::sort
