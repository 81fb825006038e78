#pragma once

#include <memory>
#include <span>

#include "core/base/random.hpp"
#include "core/device/kernel.hpp"
#include "level2/points/arithmetic.hpp"

namespace shakedown::streamcluster {

using points::Fixed;
using points::Label;
using Weight = std::uint32_t;

/// What an engine must have room for, and how it sums.
struct Plan {
  Count capacity;  ///< points in a batch
  Count dimensions;
  Count rows;          ///< of costs
  Count most_open;     ///< centres at any time
  Count most_centers;  ///< at the end of a search
  float cost_scale;
};

/// Points that are clustered together. The pointers are to the engine's memory.
struct Batch {
  const float* points;    ///< row-major
  const Weight* weights;  ///< null if all are 1
  Label* labels;
  Count size;
};

/// The points take turns in a random order, and one opens a centre with a chance of cost / price.
/// Its turn is the high half of its random bits above its index, and the low 24 are its luck.
struct Lottery {
  static constexpr std::uint64_t index_mask = 0xFFFF'FFFF;
  static constexpr std::uint64_t nobody = ~std::uint64_t{0};

  Random random;
  float price;
  std::uint64_t last_turn = 0;

  constexpr std::uint64_t turn_if_opening(Count point, float cost) const {
    const std::uint64_t bits = random.bits(point);
    const std::uint64_t turn = (bits & ~index_mask) | point;
    const float luck = static_cast<float>(static_cast<unsigned>(bits) & 0xFF'FFFFU) * 0x1p-24F;
    return turn > last_turn && luck * price < cost ? turn : nobody;
  }
};

struct Standing {
  std::uint64_t next_turn = Lottery::nobody;
  Fixed total_cost = 0;

  constexpr void add(const Standing& other) {
    next_turn = other.next_turn < next_turn ? other.next_turn : next_turn;
    total_cost += other.total_cost;
  }
};

/// The parallel steps of the search. An engine keeps each point's cost, which is its weight times
/// its squared distance to its centre, and rows of what the costs would be at other centres.
/// Spans are in the host's memory, and a step that gives a result waits for it.
class Engine {
 public:
  virtual ~Engine() = default;

  /// How many rows are worth weighing together, though all but the first may be in vain.
  virtual Count rows_at_once() const { return 1; }
  /// Between the host's memory and the engine's, either way.
  virtual void copy(void* to, const void* from, Count bytes) = 0;

  virtual void take(const Batch& batch) = 0;
  /// Fills consecutive rows with the costs at these points.
  virtual void measure(std::span<const Label> points, Count first_row) = 0;
  /// Points that the row makes cheaper take this label. All take the label 0.
  virtual Standing offer(Count row, Label label, const Lottery& lottery) = 0;
  /// For each row, k + 1 sums of the row's cost less the present one: for each centre, over its
  /// points that the row does not make cheaper, and then over all that it does.
  virtual void weigh(std::span<const Label> rows, Count k, std::span<Fixed> sums) = 0;
  /// Renames the labels. Points that the row makes cheaper, or whose new name is `label`, move to
  /// it.
  virtual void open(Count row, Label label, std::span<const Label> names) = 0;
  /// k sums, by label, of weight times each coordinate in turn, and then of the weights.
  virtual void sum_members(Count k, std::span<Fixed> sums) = 0;
  virtual void rename(Label* labels, Count size, std::span<const Label> names) = 0;
};

/// `scales` are those of the fixed-point sums of each coordinate.
struct MakeEngine
    : Kernel<std::unique_ptr<Engine>(const Plan&, DeviceSpan<const float> scales, Stream&)> {};

}  // namespace shakedown::streamcluster
