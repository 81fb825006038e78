#pragma once

#include <cstdint>
#include <memory>

#include "core/device/kernel.hpp"

// Quality-threshold clustering. Each point seeds a candidate, which keeps adding the free point
// whose largest distance to its members is least, the lowest first, while that is within the
// threshold. The largest candidate, of the lowest seed, becomes a cluster, and so on. Taking points
// that a candidate passed over does not change it, so it is grown again only if it lost a member.
namespace shakedown::qtc {

using Id = std::int32_t;

inline constexpr Id unclustered = -1;

/// Each point's neighbours, in ascending order. No other point is within the threshold of it.
struct Graph {
  Count n;
  Count most_neighbours;
  Count links;  ///< twice the pairs
  /// The threshold. Like the distances, it is squared where the points have coordinates.
  float limit;
  const Count* starts;
  const Id* neighbours;
  /// x and y of each point, or null. Its squared distances are fma(dx, dx, dy * dy).
  const float* plane;
  const float* distances;  ///< to each neighbour, where there is no plane
};

/// The seeds first, first + step, and so on.
struct Share {
  Count first = 0;
  Count step = 1;

  constexpr bool has(Count seed) const {
    return static_cast<unsigned>(seed) % static_cast<unsigned>(step) == first;
  }
};

/// The greater claim wins: by size, and then by the lower seed. Having no seeds is 0.
constexpr std::int64_t claim_of(Id size, Id seed) {
  return std::int64_t{size} << 32U | (INT32_MAX - seed);
}
constexpr Id size_of(std::int64_t claim) { return static_cast<Id>(claim >> 32U); }
constexpr Id seed_of(std::int64_t claim) { return INT32_MAX - static_cast<Id>(claim & INT32_MAX); }

/// In the device's memory.
struct Job {
  Graph graph;
  Share share;
  Id* labels;  ///< each point's cluster, in the order in which they were taken
  Id* seeds;   ///< each cluster's, and then -1
  /// A candidate's size, and then its members, the seed first: most_neighbours + 2 numbers.
  Id* proposal;
};

/// These queue their work, and do not wait.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual void start() = 0;
  /// Writes the best candidate of the share's seeds. Its size is 0 if none is free.
  virtual void propose() = 0;
  /// Makes the proposal a cluster, unless it has fewer than two points.
  virtual void take(Id cluster) = 0;
  /// Makes each free point a cluster.
  virtual void finish() = 0;
};

struct MakeEngine : Kernel<std::unique_ptr<Engine>(const Job&, Stream&)> {};

}  // namespace shakedown::qtc
