#include "core/benchmark/transfers.hpp"

#include <algorithm>

#include "core/benchmark/statistics.hpp"

namespace shakedown {
namespace {

/// Large enough for a copy to reach the bus's full speed, without pinning whole arrays.
constexpr Count largest_piece = 64 * mebibyte;
constexpr int repetitions = 3;

Count bytes_of(const Array* array) { return array->shape().size() * array->type().bytes; }

}  // namespace

Seconds time_transfers(const std::vector<const Array*>& inputs,
                       const std::vector<const Array*>& outputs, Stream& stream) {
  Count piece = 1;
  for (const auto* arrays : {&inputs, &outputs}) {
    for (const Array* array : *arrays) piece = std::clamp(bytes_of(array), piece, largest_piece);
  }
  const Buffer<char> pinned(stream.device(), piece, Memory::pinned);
  char* const host = pinned.span().data();
  const auto queue = [&](const Array* array, bool to_device) {
    for (Count first = 0; first < bytes_of(array); first += piece) {
      char* const device = static_cast<char*>(array->data()) + first;
      stream.copy_bytes(to_device ? device : host, to_device ? host : device,
                        std::min(piece, bytes_of(array) - first));
    }
  };

  std::vector<double> seconds(repetitions);
  for (double& sample : seconds) {
    const Stopwatch clock;
    for (const Array* array : inputs) queue(array, true);
    for (const Array* array : outputs) queue(array, false);
    stream.wait();
    sample = clock.elapsed().count();
  }
  return Seconds(median(seconds));
}

}  // namespace shakedown
