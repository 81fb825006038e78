#include "level1/sort/sort.hpp"

#include <algorithm>

#include "core/benchmark/case.hpp"
#include "level1/sort/verify.hpp"

namespace shakedown::sort {
namespace {

void run_sort(Case& test) {
  const Count n = test.count("n");
  const auto sort_pairs = test.kernel<Sort>(n);
  const auto key_of = [random = test.random("keys")](Count i) {
    return static_cast<Word>(random.bits(i));
  };
  const In in{test.input<Word>("input", n, key_of), test.input<Word>("input_values", n, value_of)};
  const Out out{test.output<Word>("output", n), test.output<Word>("output_values", n)};

  const Timing time = test.time([&](Stream& stream) { sort_pairs(in, out, stream); });

  test.verify(out.values, [&](std::span<const Word> values) {
    check_values(values, key_of);
    test.verify_each(out.keys, [&](Count i) { return key_of(origin_of(values[i])); });
  });
  test.report_rate("rate", static_cast<double>(n) / 1e9, time);
}

/// The input is beyond the cache, unless a few cores under a large cache would take seconds on it.
Count automatic_size(const Model& model, const Params& /*params*/) {
  constexpr Count most_for_a_thread = Count{1} << 24U;
  const Count pairs = std::min(model.bytes_beyond_cache() / (2 * sizeof(Word)), most_pairs);
  return model.gpu ? pairs : std::min(pairs, model.threads * most_for_a_thread);
}

const Registration registration{{
    .name = "level1.sort",
    .summary = "Stable radix sort of 32-bit keys with 32-bit values",
    .parameters = {variant(), count("n", "Pairs of a key and a value",
                                    {.tiny = 1000,
                                     .small = Count{1} << 20U,
                                     .medium = Count{1} << 24U,
                                     .large = Count{1} << 28U,
                                     .automatic = automatic_size,
                                     .most = most_pairs})},
    .metrics = {rate_metric("Gkey/s", "n / time")},
    .counts_transfers = true,
    .run = run_sort,
}};

}  // namespace
}  // namespace shakedown::sort
