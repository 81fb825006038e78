// A warp sweeps a band from left to right, with a few rows in each lane's registers and each lane a
// column behind the one before, whose last row it gets by shuffle. All bands run in one launch,
// each a little behind the one above, so the latency of a step is the limit. Every so often a warp
// saves its registers. The traceback resumes the sweep from those that are just before its path,
// this time noting each cell's move in shared memory.
#include "core/gpu/gpu.hpp"
#include "level2/nw/nw.hpp"

namespace shakedown::nw {
namespace {

using gpu::warp_size;

constexpr unsigned threads = 64;
constexpr unsigned lane_rows = band_rows / warp_size;
/// The steps between two saved states. In step t, a lane is at column t - lane, from 0.
constexpr unsigned segment_steps = 128;
/// The letter beyond either end of a sequence, which gains nothing.
constexpr unsigned padding = most_letters;
/// A state is every row's level, and each lane's diagonal.
constexpr Count state_size = 2 * band_rows;

enum Move : unsigned { diagonal_move, up_move, left_move };
constexpr unsigned move_bits = 2;

struct Workspace {
  /// For each column, the number of bands that have passed it above the level that the last one
  /// left. The message fits one word, so it needs no fence.
  std::uint64_t* relay;
  unsigned* bands_taken;
  Score* states;
  unsigned segments;  ///< in a band

  __device__ Score* state(unsigned band, unsigned segment) const {
    return states + (Count{band} * segments + segment) * state_size;
  }
};

/// A chunk is as many steps as there are lanes.
struct WarpMemory {
  gpu::Pack<Score, lane_rows> gains[padding + 1][warp_size];
  unsigned letters[2 * warp_size];  ///< of the columns of the last chunk and this one
  Score top[warp_size];
  Score bottom[warp_size];
};

/// One lane's part in the sweep of a band.
class Sweep {
 public:
  __device__ __forceinline__ Sweep(In in, const Problem& problem, unsigned band)
      : memory_(gpu::shared<WarpMemory[threads / warp_size]>()[threadIdx.x / warp_size]),
        second_(in.second.data()),
        columns_(static_cast<unsigned>(problem.columns)) {
    SHAKEDOWN_UNROLL
    for (unsigned r = 0; r < lane_rows; ++r) {
      const Count i = Count{band} * band_rows + gpu::lane() * lane_rows + r;
      const bool is_inside = i < problem.rows;
      const Score* const scores = &in.substitution[is_inside ? in.first[i] * problem.letters : 0];
      for (unsigned letter = 0; letter < problem.letters; ++letter) {
        memory_.gains[letter][gpu::lane()][r] = is_inside ? scores[letter] + 2 * problem.gap : 0;
      }
      memory_.gains[padding][gpu::lane()][r] = 0;
    }
  }

  __device__ __forceinline__ void save(Score* state) const {
    SHAKEDOWN_UNROLL
    for (unsigned r = 0; r < lane_rows; ++r) state[r * warp_size + gpu::lane()] = levels_[r];
    state[band_rows + gpu::lane()] = diagonal_;
  }

  __device__ __forceinline__ void restore(const Score* state) {
    SHAKEDOWN_UNROLL
    for (unsigned r = 0; r < lane_rows; ++r) levels_[r] = state[r * warp_size + gpu::lane()];
    diagonal_ = state[band_rows + gpu::lane()];
  }

  __device__ __forceinline__ void start_at(unsigned step) {
    letter_ = letter_at(step + gpu::lane() - warp_size);
    next_letter_ = letter_at(step + gpu::lane());
  }

  /// Takes the chunk that begins at `step`. `top` is the level above the band at column
  /// step + lane, and the result is that of its last row, warp_size - 1 columns to the left.
  /// `note(k, moves)` gets the moves of this lane's rows in step k of the chunk.
  template <typename Note>
  __device__ __forceinline__ Score take_chunk(unsigned step, Score top, const Note& note) {
    const unsigned lane = gpu::lane();
    const bool is_last = lane == warp_size - 1;
    memory_.letters[lane] = letter_;
    memory_.letters[warp_size + lane] = next_letter_;
    memory_.top[lane] = top;
    letter_ = next_letter_;
    next_letter_ = letter_at(step + warp_size + lane);
    gpu::sync_warp();
    // A batch loads first and stores last, which keeps shared memory off the chain of steps.
    constexpr unsigned batch = 8;
    for (unsigned first = 0; first < warp_size; first += batch) {
      gpu::Pack<Score, lane_rows> gains[batch];
      Score passing[batch];
      SHAKEDOWN_UNROLL
      for (unsigned k = 0; k < batch; ++k) {
        gains[k] = memory_.gains[memory_.letters[warp_size + first + k - lane]][lane];
        passing[k] = memory_.top[first + k];
      }
      SHAKEDOWN_UNROLL
      for (unsigned k = 0; k < batch; ++k) {
        const Score up =
            gpu::shuffle(is_last ? passing[k] : levels_[lane_rows - 1], (lane - 1) % warp_size);
        note(first + k, take_step(up, gains[k]));
        passing[k] = levels_[lane_rows - 1];
      }
      SHAKEDOWN_UNROLL
      for (unsigned k = 0; k < batch; ++k) {
        if (is_last) memory_.bottom[first + k] = passing[k];
      }
    }
    gpu::sync_warp();
    return memory_.bottom[lane];
  }

 private:
  /// A column before the first has wrapped round.
  __device__ __forceinline__ unsigned letter_at(unsigned column) const {
    return column < columns_ ? second_[column] : padding;
  }

  __device__ __forceinline__ unsigned take_step(Score up,
                                                const gpu::Pack<Score, lane_rows>& gains) {
    Score diagonal = diagonal_;
    diagonal_ = up;
    unsigned moves = 0;
    SHAKEDOWN_UNROLL
    for (unsigned r = 0; r < lane_rows; ++r) {
      const Score matched = diagonal + gains[r];
      diagonal = levels_[r];
      const Score early = matched > diagonal ? matched : diagonal;
      levels_[r] = early > up ? early : up;
      const Move move = levels_[r] == matched ? diagonal_move
                        : levels_[r] == up    ? up_move
                                              : left_move;
      moves |= move << (move_bits * r);
      up = levels_[r];
    }
    return moves;
  }

  WarpMemory& memory_;
  const Letter* second_;
  unsigned columns_;
  unsigned letter_ = padding;
  unsigned next_letter_ = padding;
  Score levels_[lane_rows]{};
  Score diagonal_ = 0;
};

/// Warps take bands in the order in which they start, so the one that a warp waits for is running.
__global__ void __launch_bounds__(threads)
    fill_kernel(In in, Score* checkpoints, Problem problem, Workspace workspace) {
  const unsigned lane = gpu::lane();
  const unsigned band =
      gpu::shuffle(lane == 0 ? gpu::atomic_add(workspace.bands_taken, 1U) : 0U, 0);
  if (band >= problem.bands()) return;
  const auto columns = static_cast<unsigned>(problem.columns);
  const auto receive = [&](unsigned column) {
    return column < columns ? gpu::load_relaxed(&workspace.relay[column])
                            : std::uint64_t{band} << 32U;
  };
  Sweep sweep(in, problem, band);
  sweep.start_at(0);
  std::uint64_t message = receive(lane);
  for (unsigned step = 0; step < columns + warp_size - 1; step += warp_size) {
    if (step % segment_steps == 0) sweep.save(workspace.state(band, step / segment_steps));
    while (gpu::ballot(message >> 32U != band) != 0) {
      gpu::pause();
      message = receive(step + lane);
    }
    const auto top = static_cast<Score>(message);
    message = receive(step + warp_size + lane);
    const Score level = sweep.take_chunk(step, top, [](unsigned /*k*/, unsigned /*moves*/) {});
    const unsigned column = step + lane - (warp_size - 1);
    if (column < columns) {
      gpu::store_relaxed(&workspace.relay[column],
                         std::uint64_t{band + 1} << 32U | static_cast<std::uint32_t>(level));
      checkpoints[Count{band} * columns + column] =
          problem.score_of(level, problem.band_end(band), column + 1);
    }
  }
}

using Moves = std::uint8_t[segment_steps][warp_size];

/// A cell of the table, from 0. The traceback has ended when either is negative.
struct Cell {
  int i;
  int j;

  __device__ bool is_inside() const { return i >= 0 && j >= 0; }
  __device__ unsigned band() const { return static_cast<unsigned>(i) / band_rows; }
  __device__ unsigned lane() const { return static_cast<unsigned>(i) % band_rows / lane_rows; }
  __device__ unsigned step() const { return static_cast<unsigned>(j) + lane(); }
};

/// Follows the path out of a segment. The lanes look along the diagonal, so a whole run of matches
/// takes one round.
__device__ __forceinline__ Cell walk(Cell at, const Moves& moves, std::int32_t* alignment) {
  const unsigned band = at.band();
  const unsigned first_step = at.step() - at.step() % segment_steps;
  const auto is_in_segment = [&](Cell cell) {
    return cell.is_inside() && cell.band() == band && cell.step() >= first_step;
  };
  constexpr unsigned outside = left_move + 1;
  while (is_in_segment(at)) {
    const auto lane = static_cast<int>(gpu::lane());
    const Cell own{at.i - lane, at.j - lane};
    unsigned move = outside;
    if (is_in_segment(own) && gpu::lane() < warp_size - 1) {
      const unsigned shift = static_cast<unsigned>(own.i) % lane_rows * move_bits;
      move = moves[own.step() - first_step][own.lane()] >> shift & ((1U << move_bits) - 1);
    }
    const auto matches = static_cast<int>(gpu::lowest_set_bit(gpu::ballot(move != diagonal_move)));
    if (lane < matches) alignment[own.i] = own.j;
    if (lane == matches && move == up_move) alignment[own.i] = no_partner;
    const unsigned turn = gpu::shuffle(move, matches);
    at = {at.i - matches - (turn == up_move ? 1 : 0), at.j - matches - (turn == left_move ? 1 : 0)};
  }
  return at;
}

/// One warp.
__global__ void __launch_bounds__(threads)
    trace_kernel(In in, Out out, Problem problem, Workspace workspace) {
  if (threadIdx.x >= warp_size) return;
  const unsigned lane = gpu::lane();
  if (lane == 0) out.score[0] = out.checkpoints[out.checkpoints.size() - 1];
  auto& moves = gpu::shared<Moves>();
  Cell at{static_cast<int>(problem.rows) - 1, static_cast<int>(problem.columns) - 1};
  while (at.is_inside()) {
    const unsigned band = at.band();
    const auto level_above = [&](unsigned column) {
      if (band == 0 || column >= problem.columns) return 0;
      return out.checkpoints[(band - 1) * problem.columns + column] -
             problem.score_of(0, Count{band} * band_rows, column + 1);
    };
    Sweep sweep(in, problem, band);
    while (at.is_inside() && at.band() == band) {
      const unsigned segment = at.step() / segment_steps;
      sweep.restore(workspace.state(band, segment));
      sweep.start_at(segment * segment_steps);
      Score top = level_above(segment * segment_steps + lane);
      for (unsigned step = segment * segment_steps; step <= at.step(); step += warp_size) {
        const Score next_top = level_above(step + warp_size + lane);
        sweep.take_chunk(step, top, [&](unsigned k, unsigned own) {
          moves[step % segment_steps + k][lane] = static_cast<std::uint8_t>(own);
        });
        top = next_top;
      }
      at = walk(at, moves, out.alignment.data());
    }
  }
  for (int i = static_cast<int>(lane); i <= at.i; i += warp_size) out.alignment[i] = no_partner;
}

Align::Call prepare(Device& device, const Problem& problem) {
  const Count warp = device.info().warp_size;
  const Count segments = ceil_div(problem.columns + warp - 1, segment_steps);
  const Buffer<std::uint64_t> relay(device, problem.columns);
  const Buffer<unsigned> taken(device, 1);
  const Buffer<Score> states(device, problem.bands() * segments * state_size);
  return [=](In in, Out out, Stream& stream) {
    const Workspace workspace{relay.span().data(), taken.span().data(), states.span().data(),
                              static_cast<unsigned>(segments)};
    stream.fill_bytes(workspace.relay, 0, relay.span().size_bytes());
    stream.fill_bytes(workspace.bands_taken, 0, sizeof(unsigned));
    gpu::launch(fill_kernel, {ceil_div(problem.bands() * warp, threads), threads}, stream, in,
                out.checkpoints.data(), problem, workspace);
    gpu::launch(trace_kernel, {1, threads}, stream, in, out, problem, workspace);
  };
}

const Provide<Align> provided{prepare};

}  // namespace
}  // namespace shakedown::nw
