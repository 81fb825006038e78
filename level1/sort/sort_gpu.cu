// Four stable passes on 8-bit digits, lowest first. Each counts the digits of every tile, scans the
// counts, and scatters: a block ranks its tile with ballots and orders it in shared memory, so that
// neighbouring threads write neighbouring words. No block waits for another. The limit is memory
// bandwidth: a pass reads the keys twice, and moves 20 bytes for each pair.

#include "core/gpu/gpu.hpp"
#include "level1/sort/sort.hpp"

namespace shakedown::sort {
namespace {

using gpu::warp_size;

constexpr unsigned digit_bits = 8;
constexpr unsigned radix = 1U << digit_bits;

/// Two such blocks fit the registers of an NVIDIA multiprocessor, and AMD's 64 KiB of LDS.
constexpr unsigned block_threads = 512;
constexpr unsigned pairs_per_thread = 12;
constexpr unsigned tile_size = block_threads * pairs_per_thread;

/// One block counts a group of consecutive tiles, which leaves little to scan. The groups fill the
/// device this many times.
constexpr unsigned waves_of_groups = 2;
/// The scan gives each digit this many threads, each with a segment of the groups.
constexpr unsigned segments = 4;
constexpr unsigned scan_threads = segments * radix;
/// The scan is bound by latency, so each thread keeps this many loads in flight.
constexpr unsigned scan_batch = 16;

/// Each table has a row of `radix` entries for each tile or group.
struct Tables {
  Count tiles;
  unsigned tiles_per_group;
  unsigned groups;
  unsigned* earlier_in_group;  ///< keys with the digit in the tiles of its group before this one
  unsigned* group_counts;
  Count* group_starts;  ///< where the group's first key with the digit goes
};

__device__ __forceinline__ unsigned digit_of(Word key, unsigned shift) {
  return (key >> shift) % radix;
}

__device__ __forceinline__ unsigned size_of_tile(Count tile, Count n) {
  const Count rest = n - tile * tile_size;
  return rest < tile_size ? static_cast<unsigned>(rest) : tile_size;
}

template <typename T>
struct DigitSums {
  T of_warp[radix / warp_size];
};

/// In the first `radix` threads, the sum of `count` over the threads before. All threads call it.
template <typename T>
__device__ __forceinline__ T sum_of_lower_digits(T count) {
  auto& sums = gpu::shared<DigitSums<T>>();
  const unsigned warp = threadIdx.x / warp_size;
  T sum = count;
  if (threadIdx.x < radix) {
    SHAKEDOWN_UNROLL
    for (unsigned step = 1; step < warp_size; step *= 2) {
      const T lower = gpu::shuffle(sum, (gpu::lane() - step) % warp_size);
      if (gpu::lane() >= step) sum += lower;
    }
    if (gpu::lane() == warp_size - 1) sums.of_warp[warp] = sum;
  }
  __syncthreads();
  SHAKEDOWN_UNROLL
  for (unsigned other = 0; other < radix / warp_size; ++other) {
    if (other < warp) sum += sums.of_warp[other];
  }
  return sum - count;
}

struct Histogram {
  unsigned of_digit[radix];
};

template <bool is_whole>
__device__ __forceinline__ void count_tile(const Word* keys, unsigned size, unsigned shift,
                                           Histogram& counts) {
  Word mine[pairs_per_thread];
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < pairs_per_thread; ++k) {
    const unsigned slot = k * block_threads + threadIdx.x;
    mine[k] = is_whole || slot < size ? (keys + threadIdx.x)[k * block_threads] : 0;
  }
  __syncthreads();  // the counts of the tiles before have been read
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < pairs_per_thread; ++k) {
    if (is_whole || k * block_threads + threadIdx.x < size) {
      gpu::atomic_add(&counts.of_digit[digit_of(mine[k], shift)], 1U);
    }
  }
  __syncthreads();
}

__global__ void __launch_bounds__(block_threads)
    count_digits(DeviceSpan<const Word> keys, unsigned shift, Tables tables) {
  auto& counts = gpu::shared<Histogram>();
  const unsigned digit = threadIdx.x;
  if (digit < radix) counts.of_digit[digit] = 0;
  const Count first = Count{blockIdx.x} * tables.tiles_per_group;
  for (Count tile = first; tile < first + tables.tiles_per_group && tile < tables.tiles; ++tile) {
    if (digit < radix) tables.earlier_in_group[tile * radix + digit] = counts.of_digit[digit];
    const unsigned size = size_of_tile(tile, keys.size());
    if (size == tile_size) {
      count_tile<true>(&keys[tile * tile_size], size, shift, counts);
    } else {
      count_tile<false>(&keys[tile * tile_size], size, shift, counts);
    }
  }
  if (digit < radix) tables.group_counts[blockIdx.x * radix + digit] = counts.of_digit[digit];
}

struct SegmentSums {
  Count of[segments][radix];
};

/// Calls `use(group, count)` for a segment's groups in order.
template <typename Use>
__device__ __forceinline__ void for_each_count(const Tables& tables, unsigned segment,
                                               unsigned digit, Use use) {
  const unsigned end = tables.groups * (segment + 1) / segments;
  for (unsigned first = tables.groups * segment / segments; first < end; first += scan_batch) {
    const unsigned* const column = &tables.group_counts[first * radix + digit];
    unsigned counts[scan_batch];
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < scan_batch; ++k) counts[k] = first + k < end ? column[k * radix] : 0;
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < scan_batch; ++k) {
      if (first + k < end) use(Count{first} + k, counts[k]);
    }
  }
}

/// One block sums the counts, in order of digit and then of group.
__global__ void __launch_bounds__(scan_threads) scan_groups(Tables tables) {
  auto& sums = gpu::shared<SegmentSums>();
  const unsigned digit = threadIdx.x % radix;
  const unsigned segment = threadIdx.x / radix;

  Count sum = 0;
  for_each_count(tables, segment, digit, [&](Count /*group*/, unsigned count) { sum += count; });
  sums.of[segment][digit] = sum;
  __syncthreads();

  Count total = 0;
  if (segment == 0) {
    for (const auto& of_segment : sums.of) total += of_segment[digit];
  }
  Count start = sum_of_lower_digits(total);
  if (segment == 0) {
    for (auto& of_segment : sums.of) {
      const Count count = of_segment[digit];
      of_segment[digit] = start;
      start += count;
    }
  }
  __syncthreads();

  start = sums.of[segment][digit];
  for_each_count(tables, segment, digit, [&](Count group, unsigned count) {
    tables.group_starts[group * radix + digit] = start;
    start += count;
  });
}

/// A bit for each lane of a warp.
using Lanes = std::conditional_t<warp_size == 32, std::uint32_t, std::uint64_t>;

/// The lanes of this warp that have the same digit.
__device__ __forceinline__ Lanes peers_of(unsigned digit) {
  Lanes others = 0;
  SHAKEDOWN_UNROLL
  for (unsigned bit = 1; bit < radix; bit *= 2) {
    const bool is_set = (digit & bit) != 0;
    others |= static_cast<Lanes>(gpu::ballot(is_set)) ^ (is_set ? ~Lanes{0} : 0);
  }
  return ~others;
}

/// A place in a tile, or a number of its keys.
using Slot = std::uint16_t;
static_assert(tile_size <= 0xFFFF);

/// A number below 2^bits for each of a thread's pairs, packed to save registers. They start at 0.
template <unsigned bits>
class Packed {
 public:
  __device__ __forceinline__ void add(unsigned k, unsigned value) {
    words_[k / per_word] += value << (k % per_word * bits);
  }
  __device__ __forceinline__ unsigned operator[](unsigned k) const {
    return (words_[k / per_word] >> (k % per_word * bits)) % (1U << bits);
  }

 private:
  static constexpr unsigned per_word = 32 / bits;
  static_assert(pairs_per_thread % per_word == 0);
  std::uint32_t words_[pairs_per_thread / per_word] = {};
};

struct Tile {
  Word staged[tile_size];  ///< the keys in order of digit, and then the values
  Count origins[radix];    ///< plus the slot of a key with the digit, its place in the output
  Slot of_warp[block_threads / warp_size][radix];  ///< counts, and then first slots
};

/// How many keys with this digit the warp has seen before this lane's. Adds them all to `seen`.
__device__ __forceinline__ unsigned rank_in_warp(unsigned digit, Slot* seen) {
  const Lanes peers = peers_of(digit);
  const unsigned rank = seen[digit] + gpu::count_set_bits(peers & ((Lanes{1} << gpu::lane()) - 1));
  gpu::sync_warp();
  const bool is_last_peer = peers >> gpu::lane() == 1;
  if (is_last_peer) seen[digit] = static_cast<Slot>(rank + 1);
  gpu::sync_warp();
  return rank;
}

/// Turns the warps' counts into first slots, and takes each digit's first slot from its origin.
__device__ __forceinline__ void place_digits(Tile& tile) {
  const unsigned digit = threadIdx.x;
  unsigned total = 0;
  __syncthreads();
  if (digit < radix) {
    SHAKEDOWN_UNROLL
    for (const auto& counts : tile.of_warp) total += counts[digit];
  }
  unsigned slot = sum_of_lower_digits(total);
  if (digit < radix) {
    tile.origins[digit] -= slot;
    SHAKEDOWN_UNROLL
    for (auto& counts : tile.of_warp) {
      const unsigned count = counts[digit];
      counts[digit] = static_cast<Slot>(slot);
      slot += count;
    }
  }
  __syncthreads();
}

/// A warp takes consecutive words of the tile, so its order of ranking is theirs. The words past
/// the end are all ones: as keys they rank last, and are never written.
template <bool is_whole>
__device__ __forceinline__ void load_words(const Word* from, unsigned size,
                                           Word (&words)[pairs_per_thread]) {
  const unsigned first = (threadIdx.x - gpu::lane()) * pairs_per_thread + gpu::lane();
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < pairs_per_thread; ++k) {
    words[k] = is_whole || first + k * warp_size < size ? (from + first)[k * warp_size] : ~Word{0};
  }
}

/// In thread d, `start` is where the tile's first key with digit d goes.
template <bool is_whole>
__device__ __forceinline__ void scatter_tile(In in, Out out, unsigned size, unsigned shift,
                                             Count start) {
  auto& tile = gpu::shared<Tile>();
  Slot* const of_warp = tile.of_warp[threadIdx.x / warp_size];
  const Count first = Count{blockIdx.x} * tile_size;
  Word words[pairs_per_thread];
  load_words<is_whole>(&in.keys[first], size, words);
  if (threadIdx.x < radix) tile.origins[threadIdx.x] = start;

  SHAKEDOWN_UNROLL
  for (unsigned digit = 0; digit < radix; digit += warp_size) of_warp[digit + gpu::lane()] = 0;
  gpu::sync_warp();
  Packed<8 * sizeof(Slot)> slots;
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < pairs_per_thread; ++k) {
    slots.add(k, rank_in_warp(digit_of(words[k], shift), of_warp));
  }
  place_digits(tile);

  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < pairs_per_thread; ++k) {
    slots.add(k, of_warp[digit_of(words[k], shift)]);
    tile.staged[slots[k]] = words[k];
  }
  load_words<is_whole>(&in.values[first], size, words);  // they arrive while the keys leave
  __syncthreads();

  Packed<digit_bits> digits;
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < pairs_per_thread; ++k) {
    const unsigned slot = k * block_threads + threadIdx.x;
    if (!is_whole && slot >= size) break;
    const Word key = tile.staged[slot];
    const unsigned digit = digit_of(key, shift);
    digits.add(k, digit);
    out.keys[tile.origins[digit] + slot] = key;
  }
  __syncthreads();

  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < pairs_per_thread; ++k) tile.staged[slots[k]] = words[k];
  __syncthreads();
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < pairs_per_thread; ++k) {
    const unsigned slot = k * block_threads + threadIdx.x;
    if (!is_whole && slot >= size) break;
    out.values[tile.origins[digits[k]] + slot] = tile.staged[slot];
  }
}

/// A block for each tile: neighbouring tiles run together, and fill each other's cache lines.
__global__ void __launch_bounds__(block_threads, 2)
    scatter(In in, Out out, unsigned shift, Tables tables) {
  Count start = 0;
  if (const unsigned digit = threadIdx.x; digit < radix) {
    start = tables.group_starts[blockIdx.x / tables.tiles_per_group * radix + digit] +
            tables.earlier_in_group[Count{blockIdx.x} * radix + digit];
  }
  const unsigned size = size_of_tile(blockIdx.x, in.keys.size());
  if (size == tile_size) {
    scatter_tile<true>(in, out, size, shift, start);
  } else {
    scatter_tile<false>(in, out, size, shift, start);
  }
}

/// The tiles in a group.
Count group_size(const Device& device, Count tiles) {
  constexpr Count most = 0xFFFF'FFFF / tile_size;  // the counts within a group are 32-bit
  if (tiles == 0) return 1;
  const Count resident = gpu::resident_grid(count_digits, tiles, block_threads, device).blocks;
  return std::min(ceil_div(tiles, waves_of_groups * resident), most);
}

class Sorter {
 public:
  Sorter(Device& device, Count n)
      : tiles_(ceil_div(n, tile_size)),
        tiles_per_group_(group_size(device, tiles_)),
        groups_(ceil_div(tiles_, tiles_per_group_)),
        keys_(device, n),
        values_(device, n),
        earlier_in_group_(device, tiles_ * radix),
        group_counts_(device, groups_ * radix),
        group_starts_(device, groups_ * radix) {}

  void operator()(In in, Out out, Stream& stream) const {
    const Out spare{keys_.span(), values_.span()};
    check_sizes(spare.keys.size(), in, out);
    if (tiles_ == 0) return;
    for (unsigned shift = 0; shift < key_bits; shift += 2 * digit_bits) {
      pass(shift == 0 ? in : In{out.keys, out.values}, spare, shift, stream);
      pass({spare.keys, spare.values}, out, shift + digit_bits, stream);
    }
  }

 private:
  void pass(In from, Out to, unsigned shift, Stream& stream) const {
    const Tables tables{tiles_,
                        static_cast<unsigned>(tiles_per_group_),
                        static_cast<unsigned>(groups_),
                        earlier_in_group_.span().data(),
                        group_counts_.span().data(),
                        group_starts_.span().data()};
    gpu::launch(count_digits, {groups_, block_threads}, stream, from.keys, shift, tables);
    gpu::launch(scan_groups, {1, scan_threads}, stream, tables);
    gpu::launch(scatter, {tiles_, block_threads}, stream, from, to, shift, tables);
  }

  Count tiles_;
  Count tiles_per_group_;
  Count groups_;
  Buffer<Word> keys_;
  Buffer<Word> values_;
  Buffer<unsigned> earlier_in_group_;
  Buffer<unsigned> group_counts_;
  Buffer<Count> group_starts_;
};

Sort::Call plan(Device& device, const Count& n) { return Sorter(device, n); }

const Provide<Sort> provided{plan};

}  // namespace
}  // namespace shakedown::sort
