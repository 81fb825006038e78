// Stockham's method in radix 8, with neighbouring butterflies in the lanes of a vector. A short
// transform stays in one thread's cache between its first stage and its last, so a large batch is
// limited by memory: the next input is prefetched meanwhile, and the output bypasses the cache.
// A transform too long for that is shared by all the threads, stage by stage.
#include "level1/fft/fft.hpp"

#include <cstdint>
#include <vector>

#include "core/cpu/threads.hpp"
#include "level1/fft/twiddles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level1/fft/fft_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::fft::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr Count widest_radix = 8;
constexpr Count cache_line = 64;
/// From this size, all the threads share each transform.
constexpr Count shared_transform_bytes = 2 * mebibyte;
/// Up to this size, the next transform fits in L2 beside the present one.
constexpr Count prefetched_transform_bytes = 64 * kibibyte;

/// Arithmetic on one complex number, for a transform too short to fill vectors.
template <typename T>
class Single {
 public:
  using Real = T;
  using Value = Complex<T>;
  static constexpr Count width = 1;

  explicit Single(Direction direction) : sign_(direction == Direction::forward ? 1 : -1) {}

  /// Times i, or -i for the inverse. Nothing else depends on the direction.
  Value turn(Value v) const { return {-sign_ * v.im, sign_ * v.re}; }
  Value twiddle(Value v, const Complex<T>* w) const { return v * Value{w->re, sign_ * w->im}; }
  static Value scale(Value v, T factor) { return {v.re * factor, v.im * factor}; }
  static Value load(const Complex<T>* from) { return *from; }
  static void store(Value v, Complex<T>* to) { *to = v; }
  static void stream(Value v, Complex<T>* to) { *to = v; }
  static void store_transposed(const Value (&v)[widest_radix], Complex<T>* to) {
    std::copy_n(v, widest_radix, to);
  }

 private:
  T sign_;
};

#if HWY_TARGET == HWY_SCALAR
template <typename T>
using Packed = Single<T>;
#else
/// The same on a vector of them, with their parts interleaved as they are in memory.
template <typename T>
class Packed {
  using Tag = hn::CappedTag<T, cache_line / sizeof(T)>;

 public:
  using Real = T;
  using Value = hn::Vec<Tag>;
  static constexpr Count width = hn::MaxLanes(Tag()) / 2;

  explicit Packed(Direction direction) {
    const T zero = direction == Direction::forward ? T{0} : -T{0};
    signs_ = hn::OddEven(hn::Set(Tag(), zero), hn::Set(Tag(), -zero));
  }

  HWY_INLINE Value turn(Value v) const { return hn::Xor(hn::Reverse2(Tag(), v), signs_); }
  HWY_INLINE Value twiddle(Value v, const Complex<T>* w) const {
    const Value factors = load(w);
    return hn::MulAdd(turn(v), hn::DupOdd(factors), v * hn::DupEven(factors));
  }
  static HWY_INLINE Value scale(Value v, T factor) { return v * hn::Set(Tag(), factor); }
  static HWY_INLINE Value load(const Complex<T>* from) { return hn::LoadU(Tag(), &from->re); }
  static HWY_INLINE void store(Value v, Complex<T>* to) { hn::StoreU(v, Tag(), &to->re); }
  static HWY_INLINE void stream(Value v, Complex<T>* to) { hn::Stream(v, Tag(), &to->re); }

  /// Number j of v[q] goes to to[j widest_radix + q].
  static HWY_INLINE void store_transposed(const Value (&v)[widest_radix], Complex<T>* to) {
    if constexpr (sizeof(Complex<T>) == block_bytes) {
#pragma GCC unroll 8
      for (Count q = 0; q < widest_radix; ++q) store_blocks(Tag(), v[q], to + q);
    } else {
      const hn::Repartition<double, Tag> numbers;
#pragma GCC unroll 4
      for (Count q = 0; q < widest_radix; q += 2) {
        const auto a = hn::BitCast(numbers, v[q]);
        const auto b = hn::BitCast(numbers, v[q + 1]);
        store_blocks(Tag(), hn::BitCast(Tag(), hn::InterleaveLower(numbers, a, b)), to + q);
        store_blocks(Tag(), hn::BitCast(Tag(), hn::InterleaveUpper(numbers, a, b)),
                     to + widest_radix + q);
      }
    }
  }

 private:
  /// Shuffles are cheap within this much of a vector.
  static constexpr Count block_bytes = 16;

  /// Stores each block at `widest_radix` times its offset in the vector.
  template <typename Part>
  static HWY_INLINE void store_blocks(Part part, hn::Vec<Part> v, Complex<T>* to) {
    constexpr Count lanes = hn::MaxLanes(Part());
    if constexpr (lanes * sizeof(T) == block_bytes) {
      hn::StoreU(v, part, &to->re);
    } else {
      const hn::Half<Part> half;
      store_blocks(half, hn::LowerHalf(half, v), to);
      store_blocks(half, hn::UpperHalf(half, v), to + lanes / 4 * widest_radix);
    }
  }

  Value signs_;
};
#endif

/// Replaces `v` with its transform.
template <typename Math, Count radix>
HWY_INLINE void butterfly(const Math& math, typename Math::Value (&v)[radix]) {
  if constexpr (radix > 1) {
    constexpr Count half = radix / 2;
    constexpr auto root_half = std::numbers::sqrt2_v<typename Math::Real> / 2;
    typename Math::Value even[half];
    typename Math::Value odd[half];
#pragma GCC unroll 4
    for (Count k = 0; k < half; ++k) {
      even[k] = v[2 * k];
      odd[k] = v[2 * k + 1];
    }
    butterfly(math, even);
    butterfly(math, odd);
    v[0] = even[0] + odd[0];
    v[half] = even[0] - odd[0];
#pragma GCC unroll 4
    for (Count k = 1; k < half; ++k) {
      const Count eighths = 8 * k / radix;
      auto negated = math.turn(odd[k]);  // odd[k] times minus its root of unity
      if (eighths == 1) negated = Math::scale(negated - odd[k], root_half);
      if (eighths == 3) negated = Math::scale(negated + odd[k], root_half);
      v[k] = even[k] - negated;
      v[k + half] = even[k] + negated;
    }
  }
}

/// One stage of one transform.
template <typename T>
struct Step {
  Count n;
  Count span;
  Direction direction;
  const Complex<T>* twiddles;
  const Complex<T>* from;
  Complex<T>* to;
  const Complex<T>* upcoming;  ///< n / 2 elements to prefetch on the way, or null
};

/// Prefetches the share of `upcoming` that falls to `count` butterflies from j.
template <Count radix, Count count, typename T>
HWY_INLINE void prefetch(const Complex<T>* upcoming, Count j) {
  if (upcoming == nullptr) return;
#pragma GCC unroll 4
  for (Count i = 0; i < count * radix / 2; i += cache_line / sizeof(Complex<T>)) {
    __builtin_prefetch(upcoming + j * radix / 2 + i, 0, 2);
  }
}

/// The stage whose span is 1, and which therefore has no twiddle factors.
template <typename Math>
void first_stage(Step<typename Math::Real> step, cpu::Range butterflies) {
  const Math math(step.direction);
  const Count stride = step.n / widest_radix;
  for (Count j = butterflies.begin; j < butterflies.end; j += Math::width) {
    prefetch<widest_radix, Math::width>(step.upcoming, j);
    typename Math::Value v[widest_radix];
#pragma GCC unroll 8
    for (Count q = 0; q < widest_radix; ++q) v[q] = Math::load(step.from + j + q * stride);
    butterfly(math, v);
    Math::store_transposed(v, step.to + j * widest_radix);
  }
}

/// Any stage whose span holds whole vectors, or whole cache lines if it is `streamed`.
template <typename Math, Count radix, bool streamed>
void later_stage(Step<typename Math::Real> step, cpu::Range butterflies) {
  using Value = typename Math::Value;
  // A line that bypasses the cache must be written at one go, or it may reach memory in pieces.
  constexpr Count vectors = streamed && Math::width > 1 ? cache_line / sizeof(Value) : 1;
  const Math math(step.direction);
  const Count stride = step.n / radix;
  for (Count j = butterflies.begin; j < butterflies.end; j += vectors * Math::width) {
    prefetch<radix, vectors * Math::width>(step.upcoming, j);
    const Count k = j & (step.span - 1);
    Value v[vectors][radix];
#pragma GCC unroll 4
    for (Count i = 0; i < vectors; ++i) {
      const auto* const from = step.from + j + i * Math::width;
      const auto* const twiddles = step.twiddles + k + i * Math::width;
      v[i][0] = Math::load(from);
#pragma GCC unroll 8
      for (Count q = 1; q < radix; ++q) {
        v[i][q] = math.twiddle(Math::load(from + q * stride), twiddles + q * step.span);
      }
      butterfly(math, v[i]);
    }
#pragma GCC unroll 8
    for (Count q = 0; q < radix; ++q) {
#pragma GCC unroll 4
      for (Count i = 0; i < vectors; ++i) {
        auto* const to = step.to + (j - k) * radix + k + q * step.span + i * Math::width;
        streamed ? Math::stream(v[i][q], to) : Math::store(v[i][q], to);
      }
    }
  }
}

template <typename T>
struct Stage {
  using Run = void (*)(Step<T>, cpu::Range butterflies);
  Count span;
  Count butterflies;
  Run cached;
  Run streamed;
};

template <typename Math, Count radix = widest_radix>
Stage<typename Math::Real> choose_stage(Count n, Count span) {
  if constexpr (radix > 1) {
    if (radix_at(span, n, widest_radix) < radix) return choose_stage<Math, radix / 2>(n, span);
  }
  if (span == 1 && radix == widest_radix) {
    return {span, n / radix, first_stage<Math>, first_stage<Math>};
  }
  constexpr bool can_stream = Math::width > 1 && radix > 1;
  return {span, n / radix, later_stage<Math, radix, false>, later_stage<Math, radix, can_stream>};
}

template <typename T>
class Plan {
 public:
  static typename Fft<T>::Call make(Device& device, const Problem& problem) {
    problem.check();
    return Plan(device, problem);
  }

  void operator()(In<T> in, Out<T> out, Stream& /*stream*/) const {
    check_sizes(problem_, in, out);
    const bool streamed =
        beyond_cache_ && reinterpret_cast<std::uintptr_t>(out.data()) % cache_line == 0;
    if (is_shared()) return transform_together(in, out, streamed);
    cpu::parallel_for(workspaces_.size(), [&](cpu::Range parts) {
      for (Count part = parts.begin; part < parts.end; ++part) {
        transform_alone(part, in, out, streamed);
      }
    });
  }

 private:
  /// The workspace's halves are this far out of step, so that they use different cache sets.
  static constexpr Count padding = 5 * cache_line / sizeof(Complex<T>);

  Plan(Device& device, const Problem& problem)
      : problem_(problem),
        beyond_cache_(checked_product({problem.size(), 2 * sizeof(Complex<T>)}) >
                      device.info().cache_bytes),
        twiddles_(device, problem.n) {
    const Count n = problem.n;
    fill_twiddles(twiddles_.span().data(), n, widest_radix);
    const bool fills_vectors = n >= widest_radix * Packed<T>::width;
    for (Count span = 1; span < n || span == 1; span *= widest_radix) {
      stages_.push_back(fills_vectors ? choose_stage<Packed<T>>(n, span)
                                      : choose_stage<Single<T>>(n, span));
    }
    const Count parts = is_shared() ? 1 : std::min(problem.batch, cpu::thread_count());
    for (Count part = 0; part < parts; ++part) workspaces_.emplace_back(device, 2 * (n + padding));
  }

  Count transform_bytes() const { return problem_.n * sizeof(Complex<T>); }
  bool is_shared() const { return transform_bytes() >= shared_transform_bytes; }

  /// Stage s, between the halves of a workspace, except at the two ends.
  HWY_INLINE Step<T> step(Count s, const Complex<T>* in, Complex<T>* out, Count part) const {
    const auto half = [&](Count stage) {
      return &workspaces_[part].span()[padding + stage % 2 * (problem_.n + padding)];
    };
    return {.n = problem_.n,
            .span = stages_[s].span,
            .direction = problem_.direction,
            .twiddles = twiddles_.span().data(),
            .from = s == 0 ? in : half(s - 1),
            .to = s + 1 == stages_.size() ? out : half(s)};
  }

  typename Stage<T>::Run code_of(Count s, bool streamed) const {
    return streamed && s + 1 == stages_.size() ? stages_[s].streamed : stages_[s].cached;
  }

  void transform_alone(Count part, In<T> in, Out<T> out, bool streamed) const {
    const Count n = problem_.n;
    const cpu::Range own = cpu::share_of(problem_.batch, part, workspaces_.size());
    const bool prefetched = beyond_cache_ && transform_bytes() <= prefetched_transform_bytes;
    for (Count t = own.begin; t < own.end; ++t) {
      for (Count s = 0; s < stages_.size(); ++s) {
        Step<T> next = step(s, &in[t * n], &out[t * n], part);
        if (prefetched && s < 2 && t + 1 < own.end) next.upcoming = &in[(t + 1) * n + s * n / 2];
        code_of(s, streamed)(next, {0, stages_[s].butterflies});
      }
    }
    hwy::FlushStream();
  }

  void transform_together(In<T> in, Out<T> out, bool streamed) const {
    for (Count first = 0; first < in.size(); first += problem_.n) {
      for (Count s = 0; s < stages_.size(); ++s) {
        const auto run_share = [&](cpu::Range butterflies) {
          code_of(s, streamed)(step(s, &in[first], &out[first], 0), butterflies);
          hwy::FlushStream();
        };
        cpu::parallel_for(stages_[s].butterflies, run_share, cache_line / sizeof(Complex<T>));
      }
    }
  }

  Problem problem_;
  bool beyond_cache_;
  Buffer<Complex<T>> twiddles_;
  std::vector<Stage<T>> stages_;
  std::vector<Buffer<Complex<T>>>
      workspaces_;  ///< each is first touched by the thread that uses it
};

}  // namespace shakedown::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::fft {
namespace {

const Provide<Fft<float>> fp32{SHAKEDOWN_BEST_SIMD(Fft<float>, Plan<float>::make)};
const Provide<Fft<double>> fp64{SHAKEDOWN_BEST_SIMD(Fft<double>, Plan<double>::make)};

}  // namespace
}  // namespace shakedown::fft
#endif
