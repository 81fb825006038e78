// Memory bandwidth is the limit. The entries are cut into tiles of nearly equal size, one for each
// block, which loads them coalesced and all at once whatever the rows' lengths. A tile holds whole
// rows, which are summed from shared memory, or else a piece of one long row, whose pieces a second
// kernel joins. There are no atomics, so y is the same to the bit on every run.
#include <vector>

#include "core/gpu/gpu.hpp"
#include "level1/spmv/spmv.hpp"

namespace shakedown::spmv {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned thread_entries = 8;
constexpr unsigned thread_rows = 4;
constexpr unsigned tile_entries = threads * thread_entries;
constexpr unsigned tile_rows = threads * thread_rows;
constexpr unsigned widest_team = 32;  // the narrowest warp
constexpr unsigned most_team_steps = 32;
static_assert(tile_entries <= longest_run);

/// One 16-byte load.
struct alignas(16) Tile {
  Count first_entry;
  std::uint32_t target;  ///< the first row, or the piece's number
  std::uint16_t entries;
  std::uint16_t rows;  ///< 0 for a piece
};

struct LongRow {
  Index row;
  std::uint32_t first_piece;
  std::uint32_t end_piece;
};

struct Plan {
  std::vector<Tile> tiles;
  std::vector<LongRow> long_rows;
  std::uint32_t pieces = 0;
};

Plan make_plan(std::span<const Count> starts) {
  Plan plan;
  const auto add_tile = [&](Count first_entry, Count end_entry, Count target, Count rows) {
    plan.tiles.push_back({first_entry, static_cast<std::uint32_t>(target),
                          static_cast<std::uint16_t>(end_entry - first_entry),
                          static_cast<std::uint16_t>(rows)});
  };
  for (Count row = 0; row + 1 < starts.size();) {
    const auto ends = starts.subspan(row + 1, std::min<Count>(tile_rows, starts.size() - row - 1));
    const Count rows =
        std::upper_bound(ends.begin(), ends.end(), starts[row] + tile_entries) - ends.begin();
    if (rows > 0) {
      add_tile(starts[row], starts[row + rows], row, rows);
      row += rows;
      continue;
    }
    const std::uint32_t first_piece = plan.pieces;
    for (Count entry = starts[row]; entry < starts[row + 1]; entry += tile_entries) {
      add_tile(entry, std::min(entry + tile_entries, starts[row + 1]), plan.pieces++, 0);
    }
    plan.long_rows.push_back({static_cast<Index>(row++), first_piece, plan.pieces});
  }
  return plan;
}

template <typename T>
struct Staged {
  /// A gap after each round of the banks keeps rows of 8, 16 or 32 entries from conflicting.
  static constexpr unsigned round = 128 / sizeof(T);
  T products[tile_entries + tile_entries / round];
  std::uint16_t row_starts[tile_rows + 1];

  __device__ T& product(unsigned k) { return products[k + k / round]; }
  __device__ T sum(unsigned begin, unsigned end, unsigned step) {
    T total = 0;
    for (unsigned k = begin; k < end; k += step) total += product(k);
    return total;
  }
};

/// Each row gets a team of lanes, as wide as the block can spare. A row far longer than its
/// neighbours would hold the block up, so its whole warp takes it instead.
template <typename T>
__device__ __forceinline__ void sum_rows(Staged<T>& staged, unsigned rows, T* __restrict__ y) {
  unsigned team_bits = 0;
  while ((1U << team_bits) < widest_team && (2 * rows << team_bits) <= threads) ++team_bits;
  const unsigned team = 1U << team_bits;
  const unsigned member = threadIdx.x & (team - 1);

  for (unsigned first_row = 0; first_row < rows; first_row += threads >> team_bits) {
    const unsigned row = first_row + (threadIdx.x >> team_bits);
    const unsigned begin = row < rows ? staged.row_starts[row] : 0;
    const unsigned end = row < rows ? staged.row_starts[row + 1] : 0;
    const bool outsized = end - begin > team * most_team_steps;
    T sum = outsized ? T{} : staged.sum(begin + member, end, team);
    for (unsigned mask = team / 2; mask > 0; mask /= 2) sum += gpu::shuffle_xor(sum, mask);

    std::uint64_t waiting = gpu::ballot(outsized);
    for (unsigned leader = 0; waiting != 0; leader += team, waiting >>= team) {
      if ((waiting & 1U) == 0) continue;
      const unsigned first = gpu::shuffle(begin, leader) + gpu::lane();
      const T total = gpu::warp_sum(staged.sum(first, gpu::shuffle(end, leader), gpu::warp_size));
      if (gpu::lane() == leader) sum = total;
    }
    if (row < rows && member == 0) y[row] = sum;
  }
}

/// A block for each tile.
template <typename T>
__global__ void __launch_bounds__(threads)
    tile_kernel(const Tile* __restrict__ tiles, const Count* __restrict__ row_starts,
                const Index* __restrict__ columns, const T* __restrict__ values,
                const T* __restrict__ x, T* __restrict__ y, T* __restrict__ piece_sums) {
  const Tile tile = tiles[blockIdx.x];
  Index column[thread_entries];
  T product[thread_entries];
  SHAKEDOWN_UNROLL
  for (unsigned i = 0; i < thread_entries; ++i) {
    const unsigned k = i * threads + threadIdx.x;
    column[i] = k < tile.entries ? columns[tile.first_entry + k] : 0;
    product[i] = k < tile.entries ? values[tile.first_entry + k] : T{};
  }
  unsigned row_start[thread_rows];
  SHAKEDOWN_UNROLL
  for (unsigned i = 0; i < thread_rows; ++i) {
    const unsigned row = i * threads + threadIdx.x;
    row_start[i] = row < tile.rows ? static_cast<unsigned>(row_starts[tile.target + row]) : 0;
  }
  // Idle slots read x[0] and discard it: with no branch, all the loads are in flight together.
  if (tile.entries > 0) {
    T factor[thread_entries];
    SHAKEDOWN_UNROLL
    for (unsigned i = 0; i < thread_entries; ++i) factor[i] = x[column[i]];
    SHAKEDOWN_UNROLL
    for (unsigned i = 0; i < thread_entries; ++i) {
      product[i] *= i * threads + threadIdx.x < tile.entries ? factor[i] : T{};
    }
  }

  if (tile.rows == 0) {
    T sum = 0;
    SHAKEDOWN_UNROLL
    for (unsigned i = 0; i < thread_entries; ++i) sum += product[i];
    sum = gpu::block_sum(sum);
    if (threadIdx.x == 0) piece_sums[tile.target] = sum;
    return;
  }
  auto& staged = gpu::shared<Staged<T>>();
  SHAKEDOWN_UNROLL
  for (unsigned i = 0; i < thread_entries; ++i)
    staged.product(i * threads + threadIdx.x) = product[i];
  SHAKEDOWN_UNROLL
  for (unsigned i = 0; i < thread_rows; ++i) {
    const unsigned row = i * threads + threadIdx.x;
    if (row < tile.rows) {
      staged.row_starts[row] = static_cast<std::uint16_t>(row_start[i] - tile.first_entry);
    }
  }
  if (threadIdx.x == 0) staged.row_starts[tile.rows] = tile.entries;
  __syncthreads();
  sum_rows(staged, tile.rows, y + tile.target);
}

/// A warp for each long row. It spoils the sums that it has used, or those of an earlier product
/// could pass for a tile that was never run.
template <typename T>
__global__ void __launch_bounds__(threads)
    join_kernel(const LongRow* __restrict__ long_rows, Count count, T* __restrict__ piece_sums,
                T* __restrict__ y, T spoilt) {
  for (Count i = gpu::global_thread() / gpu::warp_size; i < count;
       i += gpu::grid_threads() / gpu::warp_size) {
    const LongRow long_row = long_rows[i];
    double sum = 0;
    for (Count piece = long_row.first_piece + gpu::lane(); piece < long_row.end_piece;
         piece += gpu::warp_size) {
      sum += piece_sums[piece];
      piece_sums[piece] = spoilt;
    }
    sum = gpu::warp_sum(sum);
    if (gpu::lane() == 0) y[long_row.row] = static_cast<T>(sum);
  }
}

template <typename T>
Buffer<T> upload(Device& device, const std::vector<T>& values) {
  Buffer<T> buffer(device, values.size());
  const std::unique_ptr<Stream> stream = device.make_stream();
  stream->copy_bytes(buffer.span().data(), values.data(), buffer.span().size_bytes());
  stream->wait();
  return buffer;
}

template <typename T>
typename CsrProduct<T>::Call prepare(Device& device, const Csr<T>& a) {
  const Plan plan = make_plan(a.host_row_starts);
  const Buffer<Tile> tiles = upload(device, plan.tiles);
  const Buffer<LongRow> long_rows = upload(device, plan.long_rows);
  const Buffer<T> piece_sums(device, plan.pieces);
  const Count join_blocks = ceil_div(plan.long_rows.size(), threads / device.info().warp_size);
  return [=](DeviceSpan<const T> x, DeviceSpan<T> y, Stream& stream) {
    constexpr Count at_once = gpu::most_blocks(threads);
    for (Count first = 0; first < tiles.span().size(); first += at_once) {
      gpu::launch(tile_kernel<T>, gpu::grid_for(tiles.span().size() - first, threads), stream,
                  tiles.span().data() + first, a.row_starts.data(), a.columns.data(),
                  a.values.data(), x.data(), y.data(), piece_sums.span().data());
    }
    gpu::launch(join_kernel<T>, gpu::grid_for(join_blocks, threads), stream,
                long_rows.span().data(), long_rows.span().size(), piece_sums.span().data(),
                y.data(), std::numeric_limits<T>::quiet_NaN());
  };
}

const Provide<CsrProduct<float>> fp32{prepare<float>};
const Provide<CsrProduct<double>> fp64{prepare<double>};

}  // namespace
}  // namespace shakedown::spmv
