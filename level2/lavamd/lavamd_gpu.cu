// A block has a box, and brings its partners into shared memory a row of three boxes at a time. The
// exponential's fp64 arithmetic is the limit. A thread holds four particles, so 25 threads cover
// the box, and five such teams divide the partners: 125 of the 128 threads work, and each partner
// that is read serves four pairs. A force is summed as 2 (r_i sum(q e) - sum(q e r_j)).
#include <cmath>

#include "core/gpu/gpu.hpp"
#include "level2/lavamd/lavamd.hpp"

namespace shakedown::lavamd {
namespace {

constexpr unsigned threads = 128;
constexpr unsigned held = 4;
constexpr unsigned team_size = box_particles / held;
constexpr unsigned teams = threads / team_size;
constexpr unsigned box_numbers = box_particles * components;
static_assert(team_size * held == box_particles);

using Four = gpu::Pack<double, components>;

union Shared {
  struct {
    Four particles[3 * box_particles];  ///< with v's part of the exponent in place of v
    double charges[3 * box_particles];
  } row;
  Four sums[teams][box_particles];
};

__device__ __forceinline__ void add_row(const Shared& shared, unsigned first, unsigned size,
                                        const Four (&own)[held], Four (&sums)[held]) {
  for (unsigned j = first; j < size; j += teams) {
    const Four partner = shared.row.particles[j];
    const double charge = shared.row.charges[j];
    SHAKEDOWN_UNROLL
    for (unsigned i = 0; i < held; ++i) {
      double exponent = own[i][0] + partner[0];
      SHAKEDOWN_UNROLL
      for (unsigned k = 1; k < components; ++k) exponent += own[i][k] * partner[k];
      const double weight = charge * std::exp2(exponent);
      sums[i][0] += weight;
      SHAKEDOWN_UNROLL
      for (unsigned k = 1; k < components; ++k) sums[i][k] += weight * partner[k];
    }
  }
}

__global__ void __launch_bounds__(threads)
    forces_kernel(const Four* __restrict__ particles, const double* __restrict__ charges,
                  Four* __restrict__ forces, unsigned n) {
  auto& shared = gpu::shared<Shared>();
  const unsigned team = threadIdx.x / team_size;
  const unsigned member = threadIdx.x % team_size;
  const Count home = Count{blockIdx.x} * box_particles;
  Four own[held];
  Four sums[held] = {};
  SHAKEDOWN_UNROLL
  for (unsigned i = 0; i < held; ++i) {
    own[i] = particles[home + i * team_size + member];
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < components; ++k)
      own[i][k] *= k == 0 ? -decay_in_base_2 : decay_in_base_2;
  }

  const Adjacent xs(blockIdx.x % n, n);
  const Adjacent ys(blockIdx.x / n % n, n);
  const Adjacent zs(blockIdx.x / n / n, n);
  const auto size = static_cast<unsigned>(xs.end - xs.begin) * box_particles;
  for (Count z = zs.begin; z < zs.end; ++z) {
    for (Count y = ys.begin; y < ys.end; ++y) {
      const Count first = ((z * n + y) * n + xs.begin) * box_particles;
      for (unsigned j = threadIdx.x; j < size; j += threads) {
        Four partner = particles[first + j];
        partner[0] *= -decay_in_base_2;
        shared.row.particles[j] = partner;
        shared.row.charges[j] = charges[first + j];
      }
      __syncthreads();
      if (team < teams) add_row(shared, team, size, own, sums);
      __syncthreads();
    }
  }

  if (team < teams) {
    SHAKEDOWN_UNROLL
    for (unsigned i = 0; i < held; ++i) shared.sums[team][i * team_size + member] = sums[i];
  }
  __syncthreads();
  if (threadIdx.x >= box_particles) return;
  Four total{};
  SHAKEDOWN_UNROLL
  for (const auto& of_team : shared.sums) {
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < components; ++k) total[k] += of_team[threadIdx.x][k];
  }
  const Four particle = particles[home + threadIdx.x];
  SHAKEDOWN_UNROLL
  for (unsigned k = 1; k < components; ++k) total[k] = 2 * (particle[k] * total[0] - total[k]);
  forces[home + threadIdx.x] = total;
}

Forces::Call prepare(Device& /*device*/, const Count& n) {
  return [n](DeviceSpan<const double> particles, DeviceSpan<const double> charges,
             DeviceSpan<double> forces, Stream& stream) {
    gpu::launch(forces_kernel, {forces.size() / box_numbers, threads}, stream,
                reinterpret_cast<const Four*>(particles.data()), charges.data(),
                reinterpret_cast<Four*>(forces.data()), static_cast<unsigned>(n));
  };
}

const Provide<Forces> provided{prepare};

}  // namespace
}  // namespace shakedown::lavamd
