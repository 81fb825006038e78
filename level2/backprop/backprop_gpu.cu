// Two passes over the weights, which memory limits, and between them one block for the top of the
// network. Four neighbouring threads share a row, so each keeps to the same four hidden units.
#include "core/gpu/gpu.hpp"
#include "level2/backprop/backprop.hpp"

namespace shakedown::backprop {
namespace {

using Weights = gpu::Pack<float>;

constexpr unsigned threads = 256;
constexpr unsigned packs_in_row = hidden_units / Weights::size;
constexpr unsigned in_flight = 4;  // loads of each thread

/// Adds up the values of the block's threads that are a multiple of `period` apart. Each thread
/// has `count` of them, and thread j of the first 16 gets the sum for unit j.
template <unsigned count>
__device__ __forceinline__ double sum_by_unit(const double (&values)[count]) {
  constexpr unsigned period = hidden_units / count;
  constexpr unsigned warps = threads / gpu::warp_size;
  auto& of_warp = gpu::shared<double[warps][hidden_units]>();
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < count; ++k) {
    double sum = values[k];
    SHAKEDOWN_UNROLL
    for (unsigned mask = period; mask < gpu::warp_size; mask *= 2) {
      sum += gpu::shuffle_xor(sum, mask);
    }
    if (gpu::lane() < period) of_warp[threadIdx.x / gpu::warp_size][gpu::lane() * count + k] = sum;
  }
  __syncthreads();
  double total = 0;
  if (threadIdx.x < hidden_units) {
    for (unsigned warp = 0; warp < warps; ++warp) total += of_warp[warp][threadIdx.x];
  }
  return total;
}

__global__ void __launch_bounds__(threads)
    forward_kernel(const float* __restrict__ inputs, const Weights* __restrict__ weights,
                   Count packs, double* __restrict__ block_sums) {
  double sums[Weights::size] = {};
  for (Count first = Count{blockIdx.x} * threads * in_flight + threadIdx.x; first < packs;
       first += gpu::grid_threads() * in_flight) {
    Weights loaded[in_flight] = {};
    float input[in_flight] = {};
    SHAKEDOWN_UNROLL
    for (unsigned r = 0; r < in_flight; ++r) {
      if (const Count i = first + r * threads; i < packs) {
        loaded[r] = weights[i];
        input[r] = inputs[i / packs_in_row];
      }
    }
    SHAKEDOWN_UNROLL
    for (unsigned r = 0; r < in_flight; ++r) {
      SHAKEDOWN_UNROLL
      for (unsigned k = 0; k < Weights::size; ++k) sums[k] += double{input[r]} * loaded[r][k];
    }
  }
  const double total = sum_by_unit(sums);
  if (threadIdx.x < hidden_units) block_sums[blockIdx.x * hidden_units + threadIdx.x] = total;
}

__global__ void __launch_bounds__(threads)
    top_kernel(DeviceSpan<const double> block_sums, Network<const float> before,
               Network<float> after, Units units) {
  double mine[1] = {};
  for (Count i = threadIdx.x; i < block_sums.size(); i += threads) mine[0] += block_sums[i];
  const double total = sum_by_unit(mine);
  auto& hidden = gpu::shared<float[hidden_units]>();
  if (threadIdx.x < hidden_units) hidden[threadIdx.x] = activation(total);
  __syncthreads();
  if (threadIdx.x <= hidden_units) train_top(threadIdx.x, hidden, before, after, units);
}

__global__ void __launch_bounds__(threads)
    update_kernel(const float* __restrict__ inputs, const Weights* __restrict__ deltas,
                  const Weights* __restrict__ weights, const Weights* __restrict__ changes,
                  Count packs, Weights* __restrict__ new_weights,
                  Weights* __restrict__ new_changes) {
  const Weights delta = deltas[threadIdx.x % packs_in_row];
  for (Count i = gpu::global_thread(); i < packs; i += gpu::grid_threads()) {
    const float input = inputs[i / packs_in_row];
    Weights weight = weights[i];
    Weights change = changes[i];
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < Weights::size; ++k) {
      change[k] = learning_rate * delta[k] * input + momentum * change[k];
      weight[k] += change[k];
    }
    new_weights[i] = weight;
    new_changes[i] = change;
  }
}

const Weights* in_packs(DeviceSpan<const float> array) {
  return reinterpret_cast<const Weights*>(array.data());
}

Train::Call prepare(Device& device, const Count& size) {
  const Count packs = size * packs_in_row;
  const gpu::Grid forward =
      gpu::resident_grid(forward_kernel, ceil_div(packs, threads * in_flight), threads, device);
  const Buffer<double> block_sums(device, forward.blocks * hidden_units);
  return [=](DeviceSpan<const float> inputs, const Network<const float>& before,
             const Network<float>& after, const Units& units, Stream& stream) {
    gpu::launch(forward_kernel, forward, stream, inputs.data(), in_packs(before.input_weights),
                packs, block_sums.span().data());
    gpu::launch(top_kernel, {1, threads}, stream, block_sums.span(), before, after, units);
    gpu::launch(update_kernel, gpu::grid_for(ceil_div(packs, threads), threads), stream,
                inputs.data(), in_packs(units.deltas), in_packs(before.input_weights),
                in_packs(before.input_changes), packs,
                reinterpret_cast<Weights*>(after.input_weights.data()),
                reinterpret_cast<Weights*>(after.input_changes.data()));
  };
}

const Provide<Train> provided{prepare};

}  // namespace
}  // namespace shakedown::backprop
