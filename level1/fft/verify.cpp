// The reference is the textbook's: radix 2, in place, by decimation in frequency, which leaves the
// answer in bit-reversed order. A checksum would be cheaper, but it adds up the rounding of a whole
// transform, under which a small fault in one element can hide.
#include "level1/fft/verify.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/benchmark/verification.hpp"
#include "core/cpu/host_memory.hpp"
#include "core/cpu/threads.hpp"

namespace shakedown::fft {
namespace {

/// The longest transform that one thread takes alone, in its cache.
constexpr Count longest_block = 8192;

/// Each radix-2 stage moves the result by at most this many unit roundoffs of its 2-norm: 4 sqrt(2)
/// for the arithmetic (Higham, Accuracy and Stability of Numerical Algorithms, theorem 24.2), and
/// the rest for twiddle factors that are themselves products.
constexpr double roundoffs_per_stage = 8;

/// Complex numbers with their parts apart, which lets the compiler use SIMD.
struct Parts {
  explicit Parts(Count size) : re(size), im(size) {}
  HostVector<double> re;
  HostVector<double> im;
};

/// exp(-2 pi i j / order), or its conjugate, for the first `count` multiples j of `step`.
Parts roots_of_unity(Count order, Count count, Count step, Direction direction) {
  const long double circle =
      (direction == Direction::forward ? -2 : 2) * std::numbers::pi_v<long double>;
  Parts roots(count);
  for (Count j = 0; j < count; ++j) {
    const long double angle = circle * (j * step) / order;
    roots.re[j] = static_cast<double>(std::cos(angle));
    roots.im[j] = static_cast<double>(std::sin(angle));
  }
  return roots;
}

/// (a, b) becomes (a + b, (a - b) w).
void butterfly(Parts& x, Count a, Count b, double w_re, double w_im) {
  const double re = x.re[a] - x.re[b];
  const double im = x.im[a] - x.im[b];
  x.re[a] += x.re[b];
  x.im[a] += x.im[b];
  x.re[b] = re * w_re - im * w_im;
  x.im[b] = re * w_im + im * w_re;
}

/// Reverses the low `bits` bits, of which there are at most 32.
Count reverse_bits(Count index, int bits) {
  index = (index & 0x5555'5555U) << 1U | (index >> 1U & 0x5555'5555U);
  index = (index & 0x3333'3333U) << 2U | (index >> 2U & 0x3333'3333U);
  index = (index & 0x0F0F'0F0FU) << 4U | (index >> 4U & 0x0F0F'0F0FU);
  return Count{__builtin_bswap32(static_cast<std::uint32_t>(index))} >> (32 - bits);
}

template <typename T>
class Verifier {
 public:
  Verifier(const Problem& problem, const Signal<T>& signal, std::span<const Complex<T>> found)
      : n_(problem.n),
        stages_(std::countr_zero(n_)),
        block_(std::min(n_, longest_block)),
        signal_(signal),
        found_(found) {
    for (Count half = 1; half < n_; half *= 2) {
      fine_.push_back(roots_of_unity(2 * half, std::min(half, block_), 1, problem.direction));
      coarse_.push_back(roots_of_unity(2 * half, half / block_, block_, problem.direction));
    }
  }

  void check() {
    const Count batch = found_.size() / n_;
    if (n_ == block_) {
      cpu::parallel_for(batch, [&](cpu::Range transforms) { check_alone(transforms); });
    } else {
      check_together({0, batch});
    }
    mismatches_.check("output", found_.size());
  }

 private:
  void check_alone(cpu::Range transforms) {
    Parts x(n_);
    for (Count transform = transforms.begin; transform < transforms.end; ++transform) {
      const double energy = load(x, transform, {0, n_});
      transform_block(x, 0);
      compare(x, transform, {0, n_}, tolerance(energy));
    }
  }

  void check_together(cpu::Range transforms) {
    Parts x(n_);
    for (Count transform = transforms.begin; transform < transforms.end; ++transform) {
      std::atomic<double> energy = 0;
      cpu::parallel_for(n_, [&](cpu::Range share) { energy += load(x, transform, share); });
      for (int stage = stages_ - 1; Count{1} << stage >= block_; --stage) {
        cpu::parallel_for(n_ / 2 / block_, [&](cpu::Range runs) { wide_stage(x, stage, runs); });
      }
      cpu::parallel_for(n_ / block_, [&](cpu::Range blocks) {
        for (Count b = blocks.begin; b < blocks.end; ++b) transform_block(x, b * block_);
      });
      cpu::parallel_for(n_,
                        [&](cpu::Range share) { compare(x, transform, share, tolerance(energy)); });
    }
  }

  /// Returns the sum of the squares.
  double load(Parts& x, Count transform, cpu::Range range) const {
    double energy = 0;
    for (Count j = range.begin; j < range.end; ++j) {
      const Complex<T> value = signal_(transform * n_ + j);
      x.re[j] = value.re;
      x.im[j] = value.im;
      energy += x.re[j] * x.re[j] + x.im[j] * x.im[j];
    }
    return energy;
  }

  /// Runs of `block_` butterflies, of a stage that pairs elements of different blocks.
  void wide_stage(Parts& x, int stage, cpu::Range runs) const {
    const Count half = Count{1} << stage;
    const Parts& fine = fine_[stage];
    for (Count run = runs.begin; run < runs.end; ++run) {
      const Count offset = run * block_ % half;
      const Count first = 2 * (run * block_ - offset) + offset;
      const double re = coarse_[stage].re[offset / block_];
      const double im = coarse_[stage].im[offset / block_];
#pragma omp simd
      for (Count j = 0; j < block_; ++j) {
        butterfly(x, first + j, first + j + half, re * fine.re[j] - im * fine.im[j],
                  re * fine.im[j] + im * fine.re[j]);
      }
    }
  }

  void transform_block(Parts& x, Count start) const {
    if (block_ == 1) return;
    for (int stage = std::countr_zero(block_) - 1; stage > 0; --stage) {
      const Count half = Count{1} << stage;
      const Parts& w = fine_[stage];
      for (Count first = start; first < start + block_; first += 2 * half) {
#pragma omp simd
        for (Count j = 0; j < half; ++j)
          butterfly(x, first + j, first + j + half, w.re[j], w.im[j]);
      }
    }
    for (Count first = start; first < start + block_; first += 2)
      butterfly(x, first, first + 1, 1, 0);
  }

  /// The bound on the 2-norm of the error, ours and the kernel's, shared evenly among the elements,
  /// as random input shares it. The output's root mean square is the input's 2-norm.
  double tolerance(double energy) const {
    return roundoffs_per_stage * stages_ *
           (unit_roundoff<T> + unit_roundoff<double>)*std::sqrt(energy);
  }

  void compare(const Parts& x, Count transform, cpu::Range range, double allowed) {
    Count wrong = 0;
    Count first = 0;
    double first_found = 0;
    Expected first_expected;
    for (Count k = range.begin; k < range.end; ++k) {
      const Count index = transform * n_ + k;
      const Count place = reverse_bits(k, stages_);
      const Expected re{x.re[place], allowed};
      const Expected im{x.im[place], allowed};
      const bool re_is_right = matches(found_[index].re, re);
      if ((re_is_right && matches(found_[index].im, im)) || wrong++ > 0) continue;
      first = index;
      first_found = re_is_right ? found_[index].im : found_[index].re;
      first_expected = re_is_right ? im : re;
    }
    if (wrong > 0) mismatches_.add(wrong, first, first_found, first_expected);
  }

  Count n_;
  int stages_;
  Count block_;
  Signal<T> signal_;
  std::span<const Complex<T>> found_;
  /// By stage: the first roots of unity, up to a block of them, and those a whole block apart.
  std::vector<Parts> fine_;
  std::vector<Parts> coarse_;
  Mismatches mismatches_;
};

}  // namespace

template <typename T>
void verify(const Problem& problem, const Signal<T>& signal, std::span<const Complex<T>> found) {
  if (found.size() != problem.size()) throw Error("the output does not have the problem's size");
  Verifier<T>(problem, signal, found).check();
}

template void verify(const Problem&, const Signal<float>&, std::span<const Complex<float>>);
template void verify(const Problem&, const Signal<double>&, std::span<const Complex<double>>);

}  // namespace shakedown::fft
