// The peer of level1.sort: std::sort by key, on one thread, of the pairs that it sorts by default.
// "std-sort N" prints the median rate in Gkey/s.
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <string>
#include <vector>

#include "core/base/random.hpp"
#include "level1/sort/verify.hpp"

namespace {

using shakedown::Count;
using shakedown::sort::Word;

constexpr Count least_samples = 3;
constexpr shakedown::Seconds least_time{0.25};

struct Pair {
  Word key;
  Word value;
};

/// 0 if the text is not a whole number.
Count parse_size(const std::string& text) {
  Count size = 0;
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data(), end, size).ptr == end ? size : 0;
}

}  // namespace

int main(int argc, char** argv) {
  const Count n = argc == 2 ? parse_size(argv[1]) : 0;
  if (n == 0 || n > shakedown::sort::most_pairs) {
    std::fprintf(stderr, "usage: std-sort N, for 1 to %zu pairs\n", shakedown::sort::most_pairs);
    return 2;
  }
  const shakedown::Random random(1, "keys");
  const auto by_key = [](Pair a, Pair b) { return a.key < b.key; };
  std::vector<Pair> pairs(n);
  std::vector<double> seconds;
  const shakedown::Stopwatch whole;
  while (seconds.size() < least_samples || whole.elapsed() < least_time) {
    for (Count i = 0; i < n; ++i) {
      pairs[i] = {static_cast<Word>(random.bits(i)), shakedown::sort::value_of(i)};
    }
    const shakedown::Stopwatch sample;
    std::sort(pairs.begin(), pairs.end(), by_key);
    seconds.push_back(sample.elapsed().count());
    if (!std::is_sorted(pairs.begin(), pairs.end(), by_key)) return 1;
  }
  std::sort(seconds.begin(), seconds.end());
  std::printf("%g\n", static_cast<double>(n) / 1e9 / seconds[seconds.size() / 2]);
}
