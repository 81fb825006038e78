// The lanes of a vector are partners of one particle, from a row of three boxes that stays in the
// L1 cache. The exponential's multiply-adds are the limit. A force is summed as
// 2 (r_i sum(q e) - sum(q e r_j)), so that a pair needs no differences.
#include <algorithm>

#include "level2/lavamd/lavamd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/lavamd/lavamd_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "core/cpu/simd_exp2.hpp"

HWY_BEFORE_NAMESPACE();
namespace shakedown::lavamd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, 8>;
using Vector = hn::Vec<Tag>;
constexpr Count lanes = hn::MaxLanes(Tag{});
constexpr Count vectors_at_once = 5;
constexpr Count stride = lanes * vectors_at_once;
constexpr Count longest_row = round_up(3 * box_particles, stride);

struct alignas(64) Row {
  /// The first is v's part of the exponent.
  double particles[components][longest_row];
  double charges[longest_row];
  Count size;
};

void load_row(const double* particles, const double* charges, Count size, Row& row) {
  row.size = round_up(size, stride);
  for (Count j = 0; j < row.size; ++j) {
    // The padding repeats a particle, without its charge.
    const double* const particle = particles + components * std::min(j, size - 1);
    row.particles[0][j] = -decay_in_base_2 * particle[0];
    for (Count k = 1; k < components; ++k) row.particles[k][j] = particle[k];
    row.charges[j] = j < size ? charges[j] : 0;
  }
}

HWY_INLINE void add_row(const Row& row, const double* particle, double* force) {
  const Tag tag;
  const Vector own = hn::Set(tag, -decay_in_base_2 * particle[0]);
  const Vector x = hn::Set(tag, decay_in_base_2 * particle[1]);
  const Vector y = hn::Set(tag, decay_in_base_2 * particle[2]);
  const Vector z = hn::Set(tag, decay_in_base_2 * particle[3]);
  Vector sums[components] = {hn::Zero(tag), hn::Zero(tag), hn::Zero(tag), hn::Zero(tag)};
  for (Count first = 0; first < row.size; first += stride) {
    Vector e[vectors_at_once];
    HWY_UNROLL(vectors_at_once)
    for (Count i = 0; i < vectors_at_once; ++i) {
      const Count j = first + i * lanes;
      e[i] = hn::Add(own, hn::Load(tag, &row.particles[0][j]));
      e[i] = hn::MulAdd(x, hn::Load(tag, &row.particles[1][j]), e[i]);
      e[i] = hn::MulAdd(y, hn::Load(tag, &row.particles[2][j]), e[i]);
      e[i] = hn::MulAdd(z, hn::Load(tag, &row.particles[3][j]), e[i]);
      e[i] = hn::Max(e[i], hn::Set(tag, lowest_exponent));
    }
    cpu::HWY_NAMESPACE::exp2_each(tag, e);
    HWY_UNROLL(vectors_at_once)
    for (Count i = 0; i < vectors_at_once; ++i) {
      const Count j = first + i * lanes;
      const Vector weight = hn::Mul(e[i], hn::Load(tag, &row.charges[j]));
      sums[0] = hn::Add(sums[0], weight);
      HWY_UNROLL(components)
      for (Count k = 1; k < components; ++k) {
        sums[k] = hn::MulAdd(weight, hn::Load(tag, &row.particles[k][j]), sums[k]);
      }
    }
  }
  const double potential = hn::GetLane(hn::SumOfLanes(tag, sums[0]));
  force[0] += potential;
  HWY_UNROLL(components)
  for (Count k = 1; k < components; ++k) {
    force[k] += 2 * (particle[k] * potential - hn::GetLane(hn::SumOfLanes(tag, sums[k])));
  }
}

void solve_box(Count box, Count n, const double* particles, const double* charges, double* forces) {
  const Adjacent xs(box % n, n);
  const Adjacent ys(box / n % n, n);
  const Adjacent zs(box / n / n, n);
  const Count home = box * box_particles;
  std::fill_n(forces + components * home, components * box_particles, 0.0);
  Row row;
  for (Count z = zs.begin; z < zs.end; ++z) {
    for (Count y = ys.begin; y < ys.end; ++y) {
      const Count first = ((z * n + y) * n + xs.begin) * box_particles;
      load_row(particles + components * first, charges + first, (xs.end - xs.begin) * box_particles,
               row);
      for (Count i = home; i < home + box_particles; ++i) {
        add_row(row, particles + components * i, forces + components * i);
      }
    }
  }
}

Forces::Call prepare(Device& /*device*/, const Count& n) {
  return [n](DeviceSpan<const double> particles, DeviceSpan<const double> charges,
             DeviceSpan<double> forces, Stream& /*stream*/) {
    const Count boxes = n * n * n;
    // Boxes at the surface have fewer neighbours, so equal shares would not be equal work.
#pragma omp parallel for schedule(dynamic)
    for (Count box = 0; box < boxes; ++box) {
      solve_box(box, n, particles.data(), charges.data(), forces.data());
    }
  };
}

}  // namespace shakedown::lavamd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::lavamd {
namespace {

const Provide<Forces> provided{SHAKEDOWN_BEST_SIMD(Forces, prepare)};

}  // namespace
}  // namespace shakedown::lavamd
#endif
