// Stockham's method in radix 8. Each thread keeps 8 elements in registers, and the threads of a
// transform exchange them through shared memory between stages. Up to 4096 elements, a transform is
// read once and written once, so memory is the limit. A longer one takes several such passes, each
// a Stockham stage whose butterflies are themselves transforms of 64 to 512 elements.
#include <vector>

#include "core/gpu/gpu.hpp"
#include "level1/fft/fft.hpp"
#include "level1/fft/twiddles.hpp"

namespace shakedown::fft {
namespace {

/// As powers of two: the longest transform of one pass, and the lengths within several passes.
constexpr unsigned most_whole_bits = 12;
constexpr unsigned least_split_bits = 6;
constexpr unsigned most_split_bits = 9;

/// The elements of a thread. Short transforms have fewer, so that their accesses still coalesce.
constexpr unsigned elements_for(unsigned length) { return length >= 32 ? 8 : length == 16 ? 4 : 2; }

/// A block's work: `lines` transforms of `length`. They are `split` from a longer one, or whole.
template <typename T, unsigned bits, bool is_split>
struct Tile {
  using Real = T;
  static constexpr bool split = is_split;
  static constexpr unsigned length = 1U << bits;
  static constexpr unsigned elements = elements_for(length);
  static constexpr unsigned line_threads = length / elements;
  /// Split lines are read across, in runs of at least 64 bytes.
  static constexpr unsigned threads =
      split ? 32 * kibibyte / sizeof(Complex<T>) / elements : std::max(256U, line_threads);
  static constexpr unsigned lines = threads / line_threads;
  static constexpr Count shared_bytes = line_threads > 1 ? lines* length * sizeof(Complex<T>) : 0;

  /// A place in shared memory. Padding would pass AMD's 64 KiB, so bits are mixed instead, such
  /// that threads 1 or 8 elements apart, or on neighbouring split lines, use different banks.
  static __device__ __forceinline__ unsigned slot(unsigned line, unsigned position) {
    constexpr unsigned in_banks = 128 / sizeof(Complex<T>);
    const auto mix = [](unsigned index) { return index ^ (index / 8 % in_banks); };
    if constexpr (split) {
      constexpr unsigned skew = lines < in_banks ? in_banks / lines : 1;
      return line * length + (mix(position) ^ (line * skew % in_banks));
    } else {
      return mix(line * length + position);
    }
  }
};

/// A thread holds the elements of `line` at rank, rank + line_threads, and so on.
struct Seat {
  unsigned line;
  unsigned rank;
};

/// Neighbouring threads sit along a line, or across the lines: whichever is contiguous in memory.
template <typename Tile>
__device__ __forceinline__ Seat seat(bool across) {
  const unsigned thread = threadIdx.x;
  return across ? Seat{thread % Tile::lines, thread / Tile::lines}
                : Seat{thread / Tile::line_threads, thread % Tile::line_threads};
}

template <typename T>
struct Pass {
  const Complex<T>* from;
  Complex<T>* to;
  Count lines;
  const Complex<T>* twiddles;
  T sign;  ///< of the imaginary parts: the inverse is the conjugate's transform, conjugated

  // The rest is for split lines. Each of the bits is that of a power of two.
  unsigned stride_bits;  ///< n / length
  unsigned span_bits;    ///< the length of the transforms that earlier passes made
  unsigned fine_bits;
  const Complex<T>* coarse;
  const Complex<T>* fine;

  /// As Roots does.
  __device__ __forceinline__ Complex<T> root(unsigned power) const {
    return coarse[power >> fine_bits] * fine[power & ((1U << fine_bits) - 1)];
  }
};

/// Replaces `v` with its transform.
template <typename T, unsigned radix>
__device__ __forceinline__ void butterfly(Complex<T> (&v)[radix]) {
  if constexpr (radix > 1) {
    constexpr unsigned half = radix / 2;
    constexpr T root_half = std::numbers::sqrt2_v<T> / 2;
    Complex<T> even[half];
    Complex<T> odd[half];
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < half; ++k) {
      even[k] = v[2 * k];
      odd[k] = v[2 * k + 1];
    }
    butterfly(even);
    butterfly(odd);
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < half; ++k) {
      const unsigned eighths = 8 * k / radix;
      Complex<T> z = odd[k];
      if (eighths % 2 == 1) z = {(z.re + z.im) * root_half, (z.im - z.re) * root_half};
      if (eighths >= 2) z = {z.im, -z.re};
      v[k] = even[k] + z;
      v[k + half] = even[k] - z;
    }
  }
}

/// The stages from `span` on. The thread sits at `before` until the next exchange, then at `after`.
template <typename Tile, unsigned span, typename T>
__device__ __forceinline__ void run_stages(Complex<T> (&v)[Tile::elements],
                                           const Complex<T>* twiddles, Seat before, Seat after) {
  constexpr unsigned radix = radix_at(span, Tile::length, Tile::elements);
  constexpr unsigned butterflies = Tile::elements / radix;
  SHAKEDOWN_UNROLL
  for (unsigned b = 0; b < butterflies; ++b) {
    const unsigned k = (before.rank + b * Tile::line_threads) % span;
    Complex<T> legs[radix];
    SHAKEDOWN_UNROLL
    for (unsigned q = 0; q < radix; ++q) {
      legs[q] = v[b + q * butterflies];
      if (span > 1 && q > 0) legs[q] = legs[q] * twiddles[q * span + k];
    }
    butterfly(legs);
    SHAKEDOWN_UNROLL
    for (unsigned q = 0; q < radix; ++q) v[b + q * butterflies] = legs[q];
  }

  if constexpr (span * radix < Tile::length) {
    Complex<T>* const exchange = gpu::dynamic_shared<Complex<T>>();
    const unsigned first = before.rank / span * span * radix + before.rank % span;
    if (span > 1) __syncthreads();
    SHAKEDOWN_UNROLL
    for (unsigned q = 0; q < radix; ++q) exchange[Tile::slot(before.line, first + q * span)] = v[q];
    __syncthreads();
    SHAKEDOWN_UNROLL
    for (unsigned i = 0; i < Tile::elements; ++i) {
      v[i] = exchange[Tile::slot(after.line, after.rank + i * Tile::line_threads)];
    }
    run_stages<Tile, span * radix>(v, twiddles, after, after);
  }
}

/// Applies the twiddle factors between passes to a split line. They are built from a few roots,
/// since to gather each would cost more than the data itself.
template <typename Tile, typename T>
__device__ __forceinline__ void join_passes(Complex<T> (&v)[Tile::elements], const Pass<T>& pass,
                                            Count line, unsigned rank) {
  const unsigned k = static_cast<unsigned>(line) & ((1U << pass.span_bits) - 1);
  const unsigned power = k << (pass.stride_bits - pass.span_bits);
  const unsigned step = power * Tile::line_threads;
  static_assert(Tile::elements == 8);
  Complex<T> factors[Tile::elements];
  factors[0] = pass.root(power * rank);
  factors[1] = factors[0] * pass.root(step);
  SHAKEDOWN_UNROLL
  for (unsigned i = 2; i < 4; ++i) factors[i] = factors[i - 2] * pass.root(2 * step);
  SHAKEDOWN_UNROLL
  for (unsigned i = 4; i < 8; ++i) factors[i] = factors[i - 4] * pass.root(4 * step);
  SHAKEDOWN_UNROLL
  for (unsigned i = 0; i < Tile::elements; ++i) v[i] = v[i] * factors[i];
}

/// The index of a line's element, where groups of 2^bits lines are interleaved.
template <typename Tile>
__device__ __forceinline__ Count index_of(Count line, unsigned position, unsigned bits) {
  const Count within = line & ((Count{1} << bits) - 1);
  return (line - within) * Tile::length + within + (Count{position} << bits);
}

/// One block for each tile, from `first_tile`.
template <typename Tile, typename T = typename Tile::Real>
__global__ void __launch_bounds__(Tile::threads) pass_kernel(Pass<T> pass, Count first_tile) {
  const unsigned read_bits = Tile::split ? pass.stride_bits : 0;
  const unsigned write_bits = Tile::split ? pass.span_bits : 0;
  const Seat reader = seat<Tile>(Tile::split);
  const Seat writer = seat<Tile>(write_bits > 0);
  const Count first_line = (first_tile + blockIdx.x) * Tile::lines;

  // Lines past the end repeat the last, and are not stored.
  const Count line =
      first_line + reader.line < pass.lines ? first_line + reader.line : pass.lines - 1;
  const Complex<T>* const from = pass.from + index_of<Tile>(line, reader.rank, read_bits);
  Complex<T> v[Tile::elements];
  SHAKEDOWN_UNROLL
  for (unsigned i = 0; i < Tile::elements; ++i) {
    const Complex<T> value = from[i * Tile::line_threads << read_bits];
    v[i] = {value.re, value.im * pass.sign};
  }
  if constexpr (Tile::split) {
    if (pass.span_bits > 0) join_passes<Tile>(v, pass, line, reader.rank);
  }

  run_stages<Tile, 1>(v, pass.twiddles, reader, writer);

  if (first_line + writer.line >= pass.lines) return;
  Complex<T>* const to =
      pass.to + index_of<Tile>(first_line + writer.line, writer.rank, write_bits);
  SHAKEDOWN_UNROLL
  for (unsigned i = 0; i < Tile::elements; ++i) {
    to[i * Tile::line_threads << write_bits] = Complex<T>{v[i].re, v[i].im * pass.sign};
  }
}

/// Queues the kernel for lines of 2^wanted elements, which is at least 2^bits.
template <typename T, bool split, unsigned bits = split ? least_split_bits : 1>
void launch_pass(unsigned wanted, const Pass<T>& pass, Stream& stream) {
  if constexpr (bits < (split ? most_split_bits : most_whole_bits)) {
    if (wanted > bits) return launch_pass<T, split, bits + 1>(wanted, pass, stream);
  }
  using Shape = Tile<T, bits, split>;
  const Count tiles = ceil_div(pass.lines, Shape::lines);
  for (Count first = 0; first < tiles; first += gpu::most_blocks(Shape::threads)) {
    gpu::Grid grid = gpu::grid_for(tiles - first, Shape::threads);
    grid.shared_bytes = Shape::shared_bytes;
    gpu::launch(pass_kernel<Shape>, grid, stream, pass, first);
  }
}

template <typename T>
class Plan {
 public:
  static typename Fft<T>::Call make(Device& device, const Problem& problem) {
    problem.check();
    return Plan(device, problem);
  }

  void operator()(In<T> in, Out<T> out, Stream& stream) const {
    check_sizes(problem_, in, out);
    if (problem_.n == 1) return copy(in, out, stream);
    if (steps_.size() == 1) {
      return launch_pass<T, false>(steps_[0].bits, steps_[0].on(in.data(), out.data()), stream);
    }
    const Complex<T>* from = in.data();
    for (Count i = 0; i < steps_.size(); ++i) {
      Complex<T>* const to = (steps_.size() - i) % 2 == 1 ? out.data() : scratch_;
      launch_pass<T, true>(steps_[i].bits, steps_[i].on(from, to), stream);
      from = to;
    }
  }

 private:
  struct Step {
    unsigned bits;
    Pass<T> pass;

    Pass<T> on(const Complex<T>* from, Complex<T>* to) const {
      Pass<T> bound = pass;
      bound.from = from;
      bound.to = to;
      return bound;
    }
  };

  Plan(Device& device, const Problem& problem) : problem_(problem) {
    const auto all_bits = static_cast<unsigned>(std::countr_zero(problem.n));
    const Count passes = all_bits <= most_whole_bits ? 1 : ceil_div(all_bits, most_split_bits);
    Pass<T> pass{};
    pass.sign = problem.direction == Direction::forward ? 1 : -1;
    if (passes > 1) {
      const Roots roots(problem.n);
      pass.fine_bits = roots.fine_bits;
      pass.coarse = upload(device, roots.coarse);
      pass.fine = upload(device, roots.fine);
      scratch_ = buffers_.emplace_back(device, problem.size()).span().data();
    }
    for (Count left = passes; left > 0; --left) {
      const auto bits = static_cast<unsigned>(ceil_div(all_bits - pass.span_bits, left));
      std::vector<Complex<T>> twiddles(Count{1} << bits);
      fill_twiddles(twiddles.data(), twiddles.size(), elements_for(1U << bits));
      pass.twiddles = upload(device, twiddles);
      pass.lines = problem.size() >> bits;
      pass.stride_bits = all_bits - bits;
      steps_.push_back({bits, pass});
      pass.span_bits += bits;
    }
  }

  const Complex<T>* upload(Device& device, const std::vector<Complex<T>>& table) {
    const Out<T> copied = buffers_.emplace_back(device, table.size()).span();
    const auto stream = device.make_stream();
    stream->copy_bytes(copied.data(), table.data(), copied.size_bytes());
    stream->wait();
    return copied.data();
  }

  const Complex<T>* upload(Device& device, const std::vector<Root>& roots) {
    std::vector<Complex<T>> table(roots.size());
    std::transform(roots.begin(), roots.end(), table.begin(), rounded<T>);
    return upload(device, table);
  }

  Problem problem_;
  std::vector<Step> steps_;
  Complex<T>* scratch_ = nullptr;
  std::vector<Buffer<Complex<T>>> buffers_;  ///< what the pointers above point into
};

const Provide<Fft<float>> fp32{Plan<float>::make};
const Provide<Fft<double>> fp64{Plan<double>::make};

}  // namespace
}  // namespace shakedown::fft
