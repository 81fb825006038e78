// The lanes of a vector are cells. A stage leaves each cell as a record of 32 bytes, with the
// pressure and the speeds that its neighbours would otherwise each work out again, so a neighbour
// costs one cache line and a share of a transposition. A boundary is a record too, before the
// first cell's, and nothing branches. Shuffles are the limit in cache, and memory beyond it.
#include <algorithm>

#include "core/cpu/threads.hpp"
#include "level2/cfd/cfd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/cfd/cfd_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::cfd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr Count lanes = hn::MaxLanes(Tag{});
/// Shuffles are cheap within this many lanes.
constexpr Count quad = 4;
constexpr Count groups_for_a_thread = 64;

/// What follows the variables in a record.
enum Derived : Count { pressure = variables, wave_speed, inverse_density, record_size };
constexpr Count boundary_records = 2;

struct Cells {
  Vector of[record_size];
};

/// The mesh, for the cells of one vector.
struct Group {
  Neighbour neighbours[faces][lanes];
  float half_normals[faces][axes][lanes];  ///< inward
  float paces[lanes];
};

/// What a step's first stage keeps for the others.
struct Start {
  float state[variables][lanes];
  float factor[lanes];
};

#if HWY_TARGET != HWY_SCALAR
/// Four numbers from the record of each fourth cell, beginning with `place(lane)`.
template <typename Part, typename Place>
HWY_INLINE hn::Vec<Part> load_quads(Part part, const Place& place, Count lane, Count offset) {
  constexpr Count size = hn::MaxLanes(Part{});
  if constexpr (size == quad) {
    return hn::Load(part, place(lane) + offset);
  } else {
    const hn::Half<Part> half;
    return hn::Combine(part, load_quads(half, place, lane + size / 2, offset),
                       load_quads(half, place, lane, offset));
  }
}

template <typename Part>
HWY_INLINE void store_quads(Part part, hn::Vec<Part> quads, float* to) {
  constexpr Count size = hn::MaxLanes(Part{});
  if constexpr (size == quad) {
    hn::Store(quads, part, to);
  } else {
    const hn::Half<Part> half;
    store_quads(half, hn::LowerHalf(half, quads), to);
    store_quads(half, hn::UpperHalf(half, quads), to + size / 2 * record_size);
  }
}

HWY_INLINE void transpose_quads(Vector* rows) {
  const Tag tag;
  const Vector low_even = hn::InterleaveLower(tag, rows[0], rows[2]);
  const Vector low_odd = hn::InterleaveLower(tag, rows[1], rows[3]);
  const Vector high_even = hn::InterleaveUpper(tag, rows[0], rows[2]);
  const Vector high_odd = hn::InterleaveUpper(tag, rows[1], rows[3]);
  rows[0] = hn::InterleaveLower(tag, low_even, low_odd);
  rows[1] = hn::InterleaveUpper(tag, low_even, low_odd);
  rows[2] = hn::InterleaveLower(tag, high_even, high_odd);
  rows[3] = hn::InterleaveUpper(tag, high_even, high_odd);
}
#endif

/// `place(lane)` is the record for that lane.
template <typename Place>
HWY_INLINE Cells load_cells(const Place& place) {
  Cells cells;
  HWY_UNROLL(8)
  for (Count k = 0; k < record_size; ++k) {
#if HWY_TARGET == HWY_SCALAR
    cells.of[k] = hn::Load(Tag{}, place(0) + k);
#else
    cells.of[k] = load_quads(Tag{}, place, k % quad, k / quad * quad);
    if (k % quad == quad - 1) transpose_quads(&cells.of[k / quad * quad]);
#endif
  }
  return cells;
}

/// Derives the rest of the records from the variables, and stores them.
HWY_INLINE void store_cells(Cells cells, float* records) {
  const Tag tag;
  Vector* const of = cells.of;
  const Vector inverse = hn::Set(tag, 1) / of[0];
  const Vector square = hn::MulAdd(of[1], of[1], hn::MulAdd(of[2], of[2], of[3] * of[3])) * inverse;
  of[inverse_density] = inverse;
  of[pressure] =
      hn::Set(tag, heat_ratio - 1) * hn::NegMulAdd(hn::Set(tag, 0.5F), square, of[energy]);
  of[wave_speed] =
      hn::Sqrt(square * inverse) + hn::Sqrt(hn::Set(tag, heat_ratio) * of[pressure] * inverse);
  HWY_UNROLL(8)
  for (Count k = 0; k < record_size; ++k) {
#if HWY_TARGET == HWY_SCALAR
    hn::Store(of[k], tag, records + k);
#else
    if (k % quad == 0) transpose_quads(&of[k]);
    store_quads(tag, of[k], records + k % quad * record_size + k / quad * quad);
#endif
  }
}

HWY_INLINE Vector normal_speed(const Cells& cells, const Vector (&normal)[axes]) {
  const Vector* const of = cells.of;
  return hn::MulAdd(normal[0], of[1], hn::MulAdd(normal[1], of[2], normal[2] * of[3])) *
         of[inverse_density];
}

/// Adds `carrier` times the variables, the pressure's work at `speed`, and its push on `area`.
HWY_INLINE void add_flux(const Cells& cells, Vector carrier, Vector speed,
                         const Vector (&area)[axes], Vector (&inflow)[variables]) {
  HWY_UNROLL(8)
  for (Count k = 0; k < variables; ++k) {
    inflow[k] = hn::MulAdd(carrier, cells.of[k], inflow[k]);
    if (k > 0)
      inflow[k] = hn::MulAdd(cells.of[pressure], k == energy ? speed : area[k - 1], inflow[k]);
  }
}

/// A cell's own flux is linear in the normal, so it is taken once, for all its faces together.
HWY_INLINE void find_inflow(const Group& group, const Cells& own, const float* records,
                            Vector (&inflow)[variables]) {
  const Tag tag;
  const hn::RebindToSigned<Tag> numbers;
  const Vector zero = hn::Zero(tag);
  Vector open[axes] = {zero, zero, zero};
  Vector closed[axes] = {zero, zero, zero};
  Vector viscosities = zero;
  HWY_UNROLL(8)
  for (Vector& sum : inflow) sum = zero;
  HWY_UNROLL(4)
  for (Count face = 0; face < faces; ++face) {
    const Neighbour* const list = group.neighbours[face];
    const Cells other =
        load_cells([&](Count lane) { return records + list[lane] * std::ptrdiff_t{record_size}; });
    const auto neighbours = hn::Load(numbers, list);
    const auto is_wall = hn::RebindMask(tag, hn::Eq(neighbours, hn::Set(numbers, wall)));
    const auto is_boundary = hn::RebindMask(tag, hn::Lt(neighbours, hn::Zero(numbers)));
    Vector normal[axes];
    Vector square = zero;
    HWY_UNROLL(4)
    for (Count k = 0; k < axes; ++k) {
      normal[k] = hn::Load(tag, group.half_normals[face][k]);
      square = hn::MulAdd(normal[k], normal[k], square);
      open[k] += hn::IfThenZeroElse(is_wall, normal[k]);
      closed[k] += hn::IfThenElseZero(is_wall, normal[k]);
    }
    const Vector viscosity = hn::IfThenZeroElse(is_boundary, hn::Set(tag, smoothing)) *
                             hn::Sqrt(square) * (own.of[wave_speed] + other.of[wave_speed]);
    viscosities += viscosity;
    const Vector speed = normal_speed(other, normal);
    add_flux(other, speed + viscosity, speed, normal, inflow);
  }
  const Vector speed = normal_speed(own, open);
  HWY_UNROLL(4)
  for (Count k = 0; k < axes; ++k) open[k] = hn::MulAdd(hn::Set(tag, 2), closed[k], open[k]);
  add_flux(own, speed - viscosities, speed, open, inflow);
}

class Solver {
 public:
  Solver(Device& device, const Problem& problem)
      : problem_(problem),
        cells_(problem.paces.size()),
        groups_(device, ceil_div(cells_, lanes)),
        starts_(device, groups_.span().size()),
        records_{{device, (round_up(cells_, lanes) + boundary_records) * record_size},
                 {device, (round_up(cells_, lanes) + boundary_records) * record_size}} {
    for_groups([&](cpu::Range range) { arrange_mesh(range); });
    // The wall's record is all zeros, which carry nothing.
    alignas(64) float far[lanes * record_size];
    make_records(nullptr, 0, far);
    for (const Count turn : {0, 1}) {
      std::fill_n(records(turn) + wall * std::ptrdiff_t{record_size}, record_size, 0.0F);
      std::copy_n(far, record_size, records(turn) + far_field * std::ptrdiff_t{record_size});
    }
  }

  void operator()(DeviceSpan<const float> initial, DeviceSpan<float> state,
                  Stream& /*stream*/) const {
    for_groups([&](cpu::Range range) {
      for (Count first = range.begin * lanes; first < range.end * lanes; first += lanes) {
        make_records(&initial[first * variables], cells_ - first, records(0) + first * record_size);
      }
    });
    const Count turns = problem_.steps * stages;
    for (Count turn = 0; turn < turns; ++turn) {
      for_groups([&](cpu::Range range) { take_stage(turn, range); });
    }
    for_groups([&](cpu::Range range) {
      const float* const last = records(turns);
      for (Count i = range.begin * lanes; i < std::min(range.end * lanes, cells_); ++i) {
        for (Count k = 0; k < variables; ++k) state[i * variables + k] = last[i * record_size + k];
      }
    });
  }

 private:
  void for_groups(const std::function<void(cpu::Range)>& body) const {
    cpu::parallel_for(groups_.span().size(), body, groups_for_a_thread);
  }

  float* records(Count turn) const {
    return records_[turn % 2].span().data() + boundary_records * record_size;
  }

  /// Lanes past the last cell have walls of no area.
  void arrange_mesh(cpu::Range range) const {
    for (Count i = range.begin * lanes; i < range.end * lanes; ++i) {
      Group& group = groups_.span()[i / lanes];
      const bool is_cell = i < cells_;
      group.paces[i % lanes] = is_cell ? problem_.paces[i] : 0;
      for (Count face = 0; face < faces; ++face) {
        group.neighbours[face][i % lanes] = is_cell ? problem_.neighbours[i * faces + face] : wall;
        for (Count k = 0; k < axes; ++k) {
          group.half_normals[face][k][i % lanes] =
              is_cell ? -problem_.normals[(i * faces + face) * axes + k] / 2 : 0;
        }
      }
    }
  }

  /// A vector of records. Those past `size` hold the free stream.
  static void make_records(const float* state, Count size, float* to) {
    alignas(64) float columns[variables][lanes];
    Cells cells{};
    for (unsigned k = 0; k < variables; ++k) {
      for (Count lane = 0; lane < lanes; ++lane) {
        columns[k][lane] = lane < size ? state[lane * variables + k] : free_stream(k);
      }
    }
    for (unsigned k = 0; k < variables; ++k) cells.of[k] = hn::Load(Tag{}, columns[k]);
    store_cells(cells, to);
  }

  void take_stage(Count turn, cpu::Range range) const {
    const Tag tag;
    const Count stage = turn % stages;
    const Vector share = hn::Set(tag, 1 / static_cast<float>(stages + 1 - stage));
    const float* const from = records(turn);
    float* const to = records(turn + 1);
    for (Count index = range.begin; index < range.end; ++index) {
      const Group& group = groups_.span()[index];
      Start& start = starts_.span()[index];
      const Count first = index * lanes * record_size;
      Cells cells = load_cells([&](Count lane) { return from + first + lane * record_size; });
      if (stage == 0) {
        const Vector pace = hn::Load(tag, group.paces);
        hn::Store(problem_.steps_locally ? pace / cells.of[wave_speed] : pace, tag, start.factor);
        HWY_UNROLL(8)
        for (Count k = 0; k < variables; ++k) hn::Store(cells.of[k], tag, start.state[k]);
      }
      Vector inflow[variables];
      find_inflow(group, cells, from, inflow);
      const Vector factor = share * hn::Load(tag, start.factor);
      HWY_UNROLL(8)
      for (Count k = 0; k < variables; ++k) {
        cells.of[k] = hn::MulAdd(factor, inflow[k], hn::Load(tag, start.state[k]));
      }
      store_cells(cells, to + first);
    }
  }

  Problem problem_;
  Count cells_;
  Buffer<Group> groups_;
  Buffer<Start> starts_;
  Buffer<float> records_[2];
};

Advance::Call prepare(Device& device, const Problem& problem) { return Solver(device, problem); }

}  // namespace shakedown::cfd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::cfd {
namespace {

const Provide<Advance> provided{SHAKEDOWN_BEST_SIMD(Advance, prepare)};

}  // namespace
}  // namespace shakedown::cfd
#endif
