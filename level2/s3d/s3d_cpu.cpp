// The lanes of a vector are points. A thread takes four vectors of them through the whole mechanism
// at once, which shares the cost of reading its tables and hides the latency of the exponentials,
// whose multiply-adds are the limit.
#include <algorithm>

#include "core/cpu/threads.hpp"
#include "level2/s3d/s3d.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level2/s3d/s3d_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "core/cpu/simd_exp2.hpp"

HWY_BEFORE_NAMESPACE();
namespace shakedown::s3d::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;
template <typename T>
using Lane = hn::Vec<Tag<T>>;
template <typename T>
constexpr unsigned lanes_held = 4;

template <typename T>
HWY_INLINE Lane<T> splat(T value) {
  return hn::Set(Tag<T>{}, value);
}
template <typename Vector>
HWY_INLINE Vector lane_mul_add(Vector a, Vector b, Vector c) {
  return hn::MulAdd(a, b, c);
}
template <typename Vector>
HWY_INLINE Vector lane_max(Vector a, Vector b) {
  return hn::Max(a, b);
}
template <typename Vector>
HWY_INLINE Vector lane_where_at_most(Vector a, Vector limit, Vector yes, Vector no) {
  return hn::IfThenElse(hn::Le(a, limit), yes, no);
}
template <typename Vector>
HWY_NOINLINE Vector lane_log2(Vector a) {
  return hn::Log2(hn::DFromV<Vector>{}, a);
}
template <typename T>
HWY_INLINE void exp2_lanes(Lane<T> (&x)[lanes_held<T>]) {
  for (Lane<T>& lane : x) lane = hn::Max(lane, splat(lowest_exponent<T>));
  cpu::HWY_NAMESPACE::exp2_each(Tag<T>{}, x);
}

#define SHAKEDOWN_KINETICS HWY_INLINE
#include "level2/s3d/kinetics_inline.hpp"
#undef SHAKEDOWN_KINETICS

template <typename T>
constexpr Count lanes = hn::MaxLanes(Tag<T>{});
template <typename T>
constexpr Count tile_points = lanes_held<T> * lanes<T>;

/// Points past `size` repeat the last.
template <typename T>
HWY_INLINE Points<T> load_points(const T* first, Count stride, Count size) {
  alignas(64) T numbers[tile_points<T>];
  for (Count i = 0; i < tile_points<T>; ++i) numbers[i] = first[std::min(i, size - 1) * stride];
  Points<T> points;
  for (Count i = 0; i < lanes_held<T>; ++i)
    points.of[i] = hn::Load(Tag<T>{}, numbers + i * lanes<T>);
  return points;
}

template <typename T>
HWY_INLINE void store_points(const Points<T>& points, T* first, Count stride, Count size) {
  alignas(64) T numbers[tile_points<T>];
  for (Count i = 0; i < lanes_held<T>; ++i)
    hn::Store(points.of[i], Tag<T>{}, numbers + i * lanes<T>);
  for (Count i = 0; i < size; ++i) first[i * stride] = numbers[i];
}

template <typename T>
void solve_points(const Tables<T> tables, const States<T>& states, cpu::Range points,
                  Points<T>* rows, DeviceSpan<T> rates) {
  const Kinetics<T> kinetics(tables, rows, 1);
  const Count species = tables.species.size();
  for (Count first = points.begin; first < points.end; first += tile_points<T>) {
    const Count size = std::min(tile_points<T>, points.end - first);
    kinetics.set_state(load_points(&states.temperatures[first], 1, size),
                       load_points(&states.pressures[first], 1, size));
    for (Index s = 0; s < species; ++s) {
      kinetics.set_species(s,
                           load_points(&states.mole_fractions[first * species + s], species, size));
    }
    for (Index r = 0; r < tables.reactions.size(); ++r) kinetics.set_reaction(r);
    for (Index s = 0; s < species; ++s) {
      store_points(kinetics.production(s), &rates[first * species + s], species, size);
    }
  }
}

template <typename T>
typename Rates<T>::Call prepare(Device& device, const Tables<T>& tables) {
  const Count threads = cpu::thread_count();
  const Buffer<Points<T>> rows(device, threads * rows_needed(tables));
  const Count of_thread = rows_needed(tables);
  return [=](const States<T>& states, DeviceSpan<T> rates, Stream& /*stream*/) {
    cpu::parallel_for(threads, [&](cpu::Range mine) {
      for (Count i = mine.begin; i < mine.end; ++i) {
        solve_points(tables, states,
                     cpu::share_of(states.temperatures.size(), i, threads, tile_points<T>),
                     &rows.span()[i * of_thread], rates);
      }
    });
  };
}

}  // namespace shakedown::s3d::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::s3d {
namespace {

const Provide<Rates<float>> fp32{SHAKEDOWN_BEST_SIMD(Rates<float>, prepare<float>)};
const Provide<Rates<double>> fp64{SHAKEDOWN_BEST_SIMD(Rates<double>, prepare<double>)};

}  // namespace
}  // namespace shakedown::s3d
#endif
