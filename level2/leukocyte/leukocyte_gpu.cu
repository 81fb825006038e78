// Detection scores and dilates tiles that are held in shared memory, four pixels of a column to a
// thread. In tracking, one block follows one cell through the whole video: its field never leaves
// shared memory, each thread steps a strip of a column, and the first warp moves the snake. Both
// are limited about equally by fp64 arithmetic and by loads from shared memory.
#include <bit>

#include "core/gpu/gpu.hpp"
#include "level2/leukocyte/method.hpp"

namespace shakedown::leukocyte {
namespace {

constexpr unsigned threads = 256;
constexpr int tile_side = 32;
constexpr int tile_strip = tile_side * tile_side / threads;

struct Frame {
  int width;
  int height;

  constexpr Count index(int x, int y) const { return static_cast<Count>(y) * width + x; }
  /// Of the tiles that leave out a border.
  constexpr unsigned tiles_across(int border) const {
    return (width - 2 * border + tile_side - 1) / tile_side;
  }
  constexpr Count tiles(int border) const {
    return tiles_across(border) * ceil_div(height - 2 * border, tile_side);
  }
};

/// The corner of this block's tile in the frame, and the top of this thread's strip in the tile.
struct Place {
  __device__ Place(Frame frame, int border)
      : left(border + static_cast<int>(blockIdx.x % frame.tiles_across(border)) * tile_side),
        top(border + static_cast<int>(blockIdx.x / frame.tiles_across(border)) * tile_side),
        x(static_cast<int>(threadIdx.x % tile_side)),
        y(static_cast<int>(threadIdx.x / tile_side) * tile_strip) {}

  int left;
  int top;
  int x;
  int y;
};

/// A difference of pixels lies wholly in the upper half of a double. Keeping only that halves the
/// loads, and needs no conversion, which is slow.
__device__ __forceinline__ std::uint32_t upper_half(int difference) {
  return std::bit_cast<std::uint64_t>(static_cast<double>(difference)) >> 32U;
}
__device__ __forceinline__ double from_upper_half(std::uint32_t bits) {
  return std::bit_cast<double>(std::uint64_t{bits} << 32U);
}

__global__ void __launch_bounds__(threads)
    score_kernel(const Pixel* __restrict__ pixels, Frame frame,
                 const Geometry* __restrict__ geometry, double* __restrict__ scores) {
  using Gradient = gpu::Pack<std::uint32_t, 2>;
  constexpr int side = tile_side + 2 * largest_circle;
  auto& tile = gpu::shared<Gradient[side * side]>();
  const Place at(frame, margin);
  for (auto i = static_cast<int>(threadIdx.x); i < side * side; i += threads) {
    const Pixel* const pixel =
        pixels + frame.index(lower(at.left - largest_circle + i % side, frame.width - 2),
                             lower(at.top - largest_circle + i / side, frame.height - 2));
    tile[i] = {
        {upper_half(pixel[1] - pixel[-1]), upper_half(pixel[frame.width] - pixel[-frame.width])}};
  }
  __syncthreads();
  const int rows = frame.height - margin - at.top - at.y;
  if (at.left + at.x >= frame.width - margin || rows <= 0) return;

  const Gradient* const own = &tile[(at.y + largest_circle) * side + at.x + largest_circle];
  double best[tile_strip] = {};
  for (const auto& circle : geometry->point) {
    double sums[tile_strip] = {};
    double squares[tile_strip] = {};
    for (int n = 0; n < circle_points; ++n) {
      const Offset offset = circle[n];
      const Direction outward = geometry->outward[n];
      SHAKEDOWN_UNROLL
      for (int k = 0; k < tile_strip; ++k) {
        const Gradient g = own[(offset.y + k) * side + offset.x];
        const double along =
            std::fma(from_upper_half(g[0]), outward.x, from_upper_half(g[1]) * outward.y);
        sums[k] += along;
        squares[k] = std::fma(along, along, squares[k]);
      }
    }
    SHAKEDOWN_UNROLL
    for (int k = 0; k < tile_strip; ++k) best[k] = higher(best[k], score_of(sums[k], squares[k]));
  }
  SHAKEDOWN_UNROLL
  for (int k = 0; k < tile_strip; ++k) {
    if (k < rows) scores[frame.index(at.left + at.x, at.top + at.y + k)] = best[k];
  }
}

/// Also lists the cells, in any order.
__global__ void __launch_bounds__(threads)
    dilate_kernel(const double* __restrict__ scores, Frame frame, double* __restrict__ dilated,
                  DeviceSpan<Count> cells, std::uint32_t* count) {
  constexpr int side = tile_side + 2 * disc_radius;
  auto& tile = gpu::shared<double[side * side]>();
  const Place at(frame, 0);
  for (auto i = static_cast<int>(threadIdx.x); i < side * side; i += threads) {
    tile[i] = scores[frame.index(within(at.left - disc_radius + i % side, 0, frame.width - 1),
                                 within(at.top - disc_radius + i / side, 0, frame.height - 1))];
  }
  __syncthreads();
  if (at.left + at.x >= frame.width) return;

  // The strip's discs overlap in most of each column, and that part is searched once.
  const double* const own = &tile[(at.y + disc_radius) * side + at.x + disc_radius];
  double best[tile_strip];
  SHAKEDOWN_UNROLL
  for (int k = 0; k < tile_strip; ++k) {
    best[k] = higher(own[k * side - disc_radius], own[k * side + disc_radius]);
  }
  double common = 0;
  static_assert(2 * disc_reach(disc_radius - 1) + 1 >= tile_strip);
  SHAKEDOWN_UNROLL
  for (int x = 1 - disc_radius; x < disc_radius; ++x) {
    const int reach = disc_reach(x);
    for (int y = tile_strip - 1 - reach; y <= reach; ++y)
      common = higher(common, own[y * side + x]);
    double above = 0;
    double below = 0;
    SHAKEDOWN_UNROLL
    for (int k = 1; k < tile_strip; ++k) {
      const int upper = tile_strip - 1 - k;
      above = higher(above, own[(upper - reach) * side + x]);
      below = higher(below, own[(k + reach) * side + x]);
      best[upper] = higher(best[upper], above);
      best[k] = higher(best[k], below);
    }
  }
  unsigned peaks = 0;
  SHAKEDOWN_UNROLL
  for (int k = 0; k < tile_strip; ++k) {
    if (at.top + at.y + k >= frame.height) continue;
    const double highest = higher(best[k], common);
    dilated[frame.index(at.left + at.x, at.top + at.y + k)] = highest;
    if (own[k * side] == highest) peaks |= 1U << k;
  }
  for (; peaks != 0; peaks &= peaks - 1) {
    const auto k = static_cast<int>(gpu::lowest_set_bit(peaks));
    if (!is_cell(own + k * side, own[k * side], side)) continue;
    const std::uint32_t place = gpu::atomic_add(count, 1U);
    if (place < cells.size()) cells[place] = frame.index(at.left + at.x, at.top + at.y + k);
  }
}

/// Cells are so few beside pixels that each can count those before it.
__global__ void __launch_bounds__(threads)
    order_kernel(DeviceSpan<const Count> cells, const std::uint32_t* count, Count width,
                 DeviceSpan<std::int32_t> centres) {
  const Count listed = lower(Count{*count}, cells.size());
  for (Count i = gpu::global_thread(); i < listed; i += gpu::grid_threads()) {
    const Count own = cells[i];
    Count before = 0;
    for (Count other = 0; other < listed; ++other) before += cells[other] < own ? 1 : 0;
    if (2 * before >= centres.size()) continue;
    centres[2 * before] = static_cast<std::int32_t>(own % width);
    centres[2 * before + 1] = static_cast<std::int32_t>(own / width);
  }
}

constexpr int window_strip = 14;
constexpr int strips_down = threads / widest_window;
static_assert(strips_down * window_strip >= tallest_window);
constexpr unsigned warps = threads / gpu::warp_size;

struct Shared {
  /// With a row above the window and one below, which repeat its edges.
  double field[(strips_down * window_strip + 2) * widest_window];
  double of_warp[2][warps];
  Direction centre;
  double radii[snaxels];
};

/// The part of a window that a thread steps, which has no rows if it lies outside.
struct Strip {
  __device__ explicit Strip(const Window& window)
      : x(static_cast<int>(threadIdx.x % widest_window)),
        top(static_cast<int>(threadIdx.x / widest_window) * window_strip),
        rows(x < window.width ? window.height - top : 0) {}

  __device__ int index(int r) const { return (1 + top + r) * widest_window + x; }

  __device__ void repeat_edges(double* field) const {
    if (rows <= 0) return;
    if (top == 0) field[index(-1)] = field[index(0)];
    if (rows <= window_strip) field[index(rows)] = field[index(rows - 1)];
  }

  int x;
  int top;
  int rows;
};

__device__ __forceinline__ void find_edges(const Surface<Pixel>& image, const Strip& strip,
                                           double (&edges)[window_strip], Shared& shared) {
  double faintest = image.steepness(0, 0);
  double strongest = faintest;
  for (int r = 0; r < lower(strip.rows, int{window_strip}); ++r) {
    const double edge = shared.field[strip.index(r)] = image.steepness(strip.x, strip.top + r);
    faintest = lower(faintest, edge);
    strongest = higher(strongest, edge);
  }
  for (unsigned mask = 1; mask < gpu::warp_size; mask *= 2) {
    faintest = lower(faintest, gpu::shuffle_xor(faintest, mask));
    strongest = higher(strongest, gpu::shuffle_xor(strongest, mask));
  }
  if (gpu::lane() == 0) {
    shared.of_warp[0][threadIdx.x / gpu::warp_size] = faintest;
    shared.of_warp[1][threadIdx.x / gpu::warp_size] = strongest;
  }
  __syncthreads();
  for (unsigned warp = 0; warp < warps; ++warp) {
    faintest = lower(faintest, shared.of_warp[0][warp]);
    strongest = higher(strongest, shared.of_warp[1][warp]);
  }
  const double scale = edge_scale(faintest, strongest);
  SHAKEDOWN_UNROLL
  for (int r = 0; r < window_strip; ++r) {
    edges[r] = 0;
    if (r < strip.rows) {
      double& edge = shared.field[strip.index(r)];
      edges[r] = edge = (edge - faintest) * scale;
    }
  }
  strip.repeat_edges(shared.field);
  __syncthreads();
}

/// Gives the sum of the changes, the same in every thread.
__device__ __forceinline__ double step_flow(const Window& window, const Strip& strip,
                                            const double (&edges)[window_strip], Shared& shared) {
  double next[window_strip] = {};
  double change = 0;
  if (strip.rows > 0) {
    const int left = strip.x > 0 ? -1 : 0;
    const int right = strip.x + 1 < window.width ? 1 : 0;
    const auto three = [&](int r) {
      const double* const middle = &shared.field[strip.index(r)];
      return Three{middle[left], *middle, middle[right]};
    };
    Three above = three(-1);
    Three here = three(0);
    SHAKEDOWN_UNROLL
    for (int r = 0; r < window_strip; ++r) {
      const Three below = three(r + 1);
      next[r] = flowed(above, here, below, edges[r]);
      if (r < strip.rows) change += std::abs(next[r] - here.middle);
      above = here;
      here = below;
    }
  }
  change = gpu::warp_sum(change);
  __syncthreads();
  SHAKEDOWN_UNROLL
  for (int r = 0; r < window_strip; ++r) {
    if (r < strip.rows) shared.field[strip.index(r)] = next[r];
  }
  strip.repeat_edges(shared.field);
  if (gpu::lane() == 0) shared.of_warp[0][threadIdx.x / gpu::warp_size] = change;
  __syncthreads();
  double total = 0;
  for (const double part : shared.of_warp[0]) total += part;
  return total;
}

/// By one warp, with a snaxel in each of its first lanes. The others repeat those, and add nothing.
/// Lanes may round their sums differently, so they decide by ballot.
__device__ __forceinline__ unsigned move_snake(const Surface<double>& field, Direction outward,
                                               double usual, double settled, Direction& centre,
                                               double& radius) {
  const auto sum = [](double value) { return gpu::warp_sum(gpu::lane() < snaxels ? value : 0); };
  const unsigned neighbour = (gpu::lane() + 1) % snaxels;
  for (unsigned step = 0; step < most_snake_steps; ++step) {
    const double x = centre.x + radius * outward.x;
    const double y = centre.y + radius * outward.y;
    if (gpu::ballot(!field.window.holds(x, y)) != 0) return step;
    const double dx = gpu::shuffle(x, neighbour) - x;
    const double dy = gpu::shuffle(y, neighbour) - y;
    const double per_length = 1 / sum(std::sqrt(dx * dx + dy * dy));
    const Pull own = pull_at(field, x, y);
    const Pull mean{sum(own.height) * per_length, sum(own.x) * per_length, sum(own.y) * per_length};
    const Direction moved = moved_centre(centre, mean, usual);
    const double grown = moved_radius(radius, outward, own, mean, per_length);
    const double change =
        std::abs(moved.x - centre.x) + std::abs(moved.y - centre.y) + sum(std::abs(grown - radius));
    centre = moved;
    radius = grown;
    if (gpu::ballot(change > settled) == 0) return step + 1;
  }
  return most_snake_steps;
}

__global__ void __launch_bounds__(threads, 2)
    track_kernel(const Pixel* __restrict__ video, Frame frame, Count frames,
                 unsigned most_flow_steps, double snake_settled,
                 const Geometry* __restrict__ geometry, const std::int32_t* __restrict__ centres,
                 Tracks tracks) {
  auto& shared = gpu::shared<Shared>();
  const Count first = blockIdx.x * frames;
  const auto keep = [&](Count t, Direction centre, double radius, unsigned flow_steps,
                        unsigned snake_steps) {
    if (threadIdx.x >= snaxels) return;
    tracks.radii[(first + t) * snaxels + threadIdx.x] = shared.radii[threadIdx.x] = radius;
    if (threadIdx.x != 0) return;
    shared.centre = centre;
    tracks.paths[2 * (first + t)] = centre.x;
    tracks.paths[2 * (first + t) + 1] = centre.y;
    tracks.steps[2 * (first + t)] = flow_steps;
    tracks.steps[2 * (first + t) + 1] = snake_steps;
  };
  const std::int32_t* const start = centres + 2 * blockIdx.x;
  keep(0, {static_cast<double>(start[0]), static_cast<double>(start[1])}, cell_radius, 0, 0);
  for (Count t = 1; t < frames; ++t) {
    __syncthreads();
    const Window window(shared.centre.x, shared.centre.y, frame.width, frame.height);
    const Strip strip(window);
    const Count corner = t * frame.index(0, frame.height) + frame.index(window.left, window.top);
    double edges[window_strip];
    find_edges({video + corner, frame.width, window}, strip, edges, shared);
    const double settled = flow_settled * window.width * window.height;
    unsigned flow_steps = 1;
    while (step_flow(window, strip, edges, shared) > settled && flow_steps < most_flow_steps) {
      ++flow_steps;
    }
    if (threadIdx.x >= gpu::warp_size) continue;
    Direction centre{shared.centre.x - window.left, shared.centre.y - window.top};
    double radius = shared.radii[threadIdx.x % snaxels];
    const unsigned snake_steps = move_snake({shared.field + widest_window, widest_window, window},
                                            geometry->snaxel[threadIdx.x % snaxels],
                                            usual_y(&tracks.paths[2 * first], t) - window.top,
                                            snake_settled, centre, radius);
    gpu::sync_warp();  // every lane has read the old snake
    keep(t, {centre.x + window.left, centre.y + window.top}, radius, flow_steps, snake_steps);
  }
}

Buffer<Geometry> upload(Device& device, const Geometry& geometry) {
  const Buffer<Geometry> buffer(device, 1);
  const std::unique_ptr<Stream> stream = device.make_stream();
  stream->copy_bytes(buffer.span().data(), &geometry, sizeof geometry);
  stream->wait();
  return buffer;
}

Detect::Call prepare_detect(Device& device, const Problem& problem) {
  const Frame frame{problem.width, problem.height};
  const Buffer<Geometry> geometry = upload(device, problem.geometry);
  const Buffer<Count> cells(device, most_cells(problem));
  return [=](DeviceSpan<const Pixel> video, const Detection& found, Stream& stream) {
    stream.fill_bytes(found.scores.data(), 0, found.scores.size_bytes());
    stream.fill_bytes(found.count.data(), 0, found.count.size_bytes());
    gpu::launch(score_kernel, {frame.tiles(margin), threads}, stream, video.data(), frame,
                geometry.span().data(), found.scores.data());
    gpu::launch(dilate_kernel, {frame.tiles(0), threads}, stream, found.scores.data(), frame,
                found.dilated.data(), cells.span(), found.count.data());
    gpu::launch(order_kernel, {ceil_div(found.centres.size() / 2, threads), threads}, stream,
                cells.span(), found.count.data(), frame.width, found.centres);
  };
}

Track::Call prepare_track(Device& device, const Problem& problem) {
  const Frame frame{problem.width, problem.height};
  const Buffer<Geometry> geometry = upload(device, problem.geometry);
  return [=](DeviceSpan<const Pixel> video, DeviceSpan<const std::int32_t> centres,
             const Tracks& tracks, Stream& stream) {
    gpu::launch(track_kernel, {centres.size() / 2, threads}, stream, video.data(), frame,
                problem.frames, problem.most_flow_steps, problem.snake_settled,
                geometry.span().data(), centres.data(), tracks);
  };
}

const Provide<Detect> detect{prepare_detect};
const Provide<Track> track{prepare_track};

}  // namespace
}  // namespace shakedown::leukocyte
