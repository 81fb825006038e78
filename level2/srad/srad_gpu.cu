// Memory limits a step, so it reads and writes the image once: coefficients never leave the
// registers, and the sums for the next step's speckle are taken on the way out. A thread holds a
// patch, four pixels wide and eight high, with the row above and the two below. Its neighbours to
// the sides come by shuffle, and the outer two of each 32 lanes only serve as a halo.
#include "core/gpu/gpu.hpp"
#include "level2/srad/srad.hpp"

namespace shakedown::srad {
namespace {

using Pixels = gpu::Pack<float>;
using Sums = gpu::Pack<double>;  // of the pixels, and of their squares

constexpr int patch_columns = Pixels::size;
constexpr int patch_rows = 8;
constexpr int patches_across = 32;  // within one warp, of either width
constexpr int patches_down = 4;
constexpr unsigned threads = patches_across * patches_down;
constexpr unsigned adding_threads = 256;
constexpr int tile_columns = (patches_across - 2) * patch_columns;
constexpr int tile_rows = patches_down * patch_rows;

/// Sides are at most 2^20.
struct Extent {
  int width;
  int height;

  constexpr unsigned tiles_across() const { return (width + tile_columns - 1) / tile_columns; }
  constexpr unsigned tiles_down() const { return (height + tile_rows - 1) / tile_rows; }
  constexpr Count tiles() const { return Count{tiles_across()} * tiles_down(); }
};

/// This thread's patch, where there is a block for each tile of `area`.
struct Place {
  __device__ explicit Place(Extent area)
      : tile_x(blockIdx.x % area.tiles_across()), tile_y(blockIdx.x / area.tiles_across()) {
    const auto across = static_cast<int>(threadIdx.x % patches_across);
    const auto down = static_cast<int>(threadIdx.x / patches_across);
    x = static_cast<int>(tile_x) * tile_columns + (across - 1) * patch_columns;
    y = static_cast<int>(tile_y) * tile_rows + down * patch_rows;
    is_halo = across == 0 || across == patches_across - 1;
  }

  __device__ bool moves_in_packs(Extent image) const {
    return image.width % patch_columns == 0 && x >= 0 && x < image.width;
  }

  unsigned tile_x;
  unsigned tile_y;
  int x;
  int y;
  bool is_halo;
};

__device__ __forceinline__ Count clamped(int position, int size) {
  return position < 0 ? 0 : position < size ? position : size - 1;
}

/// Rows from `top` on. A pixel outside the image is the nearest one within it.
template <int count>
__device__ __forceinline__ void load(const float* __restrict__ from, Extent image, const Place& at,
                                     int top, Pixels (&rows)[count]) {
  const auto row = [&](int r) { return from + clamped(top + r, image.height) * image.width; };
  if (at.moves_in_packs(image)) {
    SHAKEDOWN_UNROLL
    for (int r = 0; r < count; ++r) rows[r] = *reinterpret_cast<const Pixels*>(row(r) + at.x);
    return;
  }
  SHAKEDOWN_UNROLL
  for (int r = 0; r < count; ++r) {
    SHAKEDOWN_UNROLL
    for (int k = 0; k < patch_columns; ++k) rows[r][k] = row(r)[clamped(at.x + k, image.width)];
  }
}

__device__ __forceinline__ void store(const Pixels& pixels, Extent image, const Place& at, int y,
                                      float* __restrict__ to) {
  if (at.is_halo || y >= image.height) return;
  const Count first = static_cast<Count>(y) * image.width + at.x;
  if (at.moves_in_packs(image)) {
    reinterpret_cast<Pixels*>(to)[first / patch_columns] = pixels;
    return;
  }
  SHAKEDOWN_UNROLL
  for (int k = 0; k < patch_columns; ++k) {
    if (at.x + k < image.width) to[first + k] = pixels[k];
  }
}

__device__ __forceinline__ void add_row(const Pixels& pixels, Extent window, const Place& at, int y,
                                        Sums& sums) {
  if (at.is_halo || y >= window.height) return;
  SHAKEDOWN_UNROLL
  for (int k = 0; k < patch_columns; ++k) {
    const double j = at.x + k < window.width ? pixels[k] : 0.0F;
    sums[0] += j;
    sums[1] += j * j;
  }
}

/// The sums over the block, in its first thread.
__device__ __forceinline__ Sums add_up(Sums sums) {
  const double pixels = gpu::block_sum(sums[0]);
  __syncthreads();
  return {{pixels, gpu::block_sum(sums[1])}};
}

__device__ __forceinline__ void keep_sums(Sums sums, Extent window, const Place& at, Sums* tiles) {
  if (at.tile_x >= window.tiles_across() || at.tile_y >= window.tiles_down()) return;
  sums = add_up(sums);
  if (threadIdx.x == 0) tiles[Count{at.tile_y} * window.tiles_across() + at.tile_x] = sums;
}

__global__ void __launch_bounds__(threads)
    measure_kernel(const float* __restrict__ from, Extent image, Extent window, Sums* tiles) {
  const Place at(window);
  Pixels rows[patch_rows];
  load(from, image, at, at.y, rows);
  Sums sums{};
  SHAKEDOWN_UNROLL
  for (int r = 0; r < patch_rows; ++r) add_row(rows[r], window, at, at.y + r, sums);
  keep_sums(sums, window, at, tiles);
}

__global__ void __launch_bounds__(adding_threads)
    speckle_kernel(DeviceSpan<const Sums> tiles, double pixels, float* speckle) {
  Sums sums{};
  for (Count i = threadIdx.x; i < tiles.size(); i += adding_threads) {
    const Sums tile = tiles[i];
    sums[0] += tile[0];
    sums[1] += tile[1];
  }
  sums = add_up(sums);
  if (threadIdx.x == 0) *speckle = speckle_of(sums[0], sums[1], pixels);
}

/// The differences from a row's pixels to their neighbours, and their coefficients.
struct Row {
  __device__ __forceinline__ Row(const Pixels& above, const Pixels& here, const Pixels& below,
                                 float speckle) {
    constexpr int last = patch_columns - 1;
    const float left = gpu::shuffle(here[last], (threadIdx.x - 1) % gpu::warp_size);
    const float right = gpu::shuffle(here[0], (threadIdx.x + 1) % gpu::warp_size);
    SHAKEDOWN_UNROLL
    for (int k = 0; k <= last; ++k) {
      n[k] = above[k] - here[k];
      s[k] = below[k] - here[k];
      w[k] = (k > 0 ? here[k - 1] : left) - here[k];
      e[k] = (k < last ? here[k + 1] : right) - here[k];
      c[k] = coefficient(here[k], n[k], s[k], w[k], e[k], speckle);
    }
  }

  Pixels n, s, w, e, c;
};

__global__ void __launch_bounds__(threads)
    step_kernel(const float* __restrict__ from, float* __restrict__ to, Extent image, Extent window,
                const float* __restrict__ step_speckle, float gain, Sums* tiles) {
  const Place at(image);
  Pixels rows[patch_rows + 3];
  load(from, image, at, at.y - 1, rows);
  const float speckle = *step_speckle;
  Sums sums{};
  Row row(rows[0], rows[1], rows[2], speckle);
  SHAKEDOWN_UNROLL
  for (int r = 0; r < patch_rows; ++r) {
    const Row south(rows[r + 1], rows[r + 2], rows[r + 3], speckle);
    const float right = gpu::shuffle(row.c[0], (threadIdx.x + 1) % gpu::warp_size);
    Pixels next;
    SHAKEDOWN_UNROLL
    for (int k = 0; k < patch_columns; ++k) {
      next[k] = diffused(rows[r + 1][k], row.n[k], row.s[k], row.w[k], row.e[k], row.c[k],
                         south.c[k], k + 1 < patch_columns ? row.c[k + 1] : right, gain);
    }
    store(next, image, at, at.y + r, to);
    add_row(next, window, at, at.y + r, sums);
    row = south;
  }
  keep_sums(sums, window, at, tiles);
}

Despeckle::Call prepare(Device& device, const Problem& problem) {
  const Extent extent{static_cast<int>(problem.width), static_cast<int>(problem.height)};
  const Extent window{static_cast<int>(problem.window_width),
                      static_cast<int>(problem.window_height)};
  const auto pixels = static_cast<double>(problem.window_width * problem.window_height);
  const Buffer<float> between(device, problem.steps > 1 ? problem.width * problem.height : 1);
  const Buffer<Sums> sums(device, window.tiles());
  return [=](DeviceSpan<const float> initial, DeviceSpan<float> image, DeviceSpan<float> speckle,
             Stream& stream) {
    const float* from = initial.data();
    gpu::launch(measure_kernel, {window.tiles(), threads}, stream, from, extent, window,
                sums.span().data());
    for (Count step = 0; step < problem.steps; ++step) {
      float* const to = (problem.steps - step) % 2 == 1 ? image.data() : between.span().data();
      gpu::launch(speckle_kernel, {1, adding_threads}, stream, sums.span(), pixels,
                  speckle.data() + step);
      gpu::launch(step_kernel, {extent.tiles(), threads}, stream, from, to, extent, window,
                  speckle.data() + step, problem.gain, sums.span().data());
      from = to;
    }
  };
}

const Provide<Despeckle> provided{prepare};

}  // namespace
}  // namespace shakedown::srad
