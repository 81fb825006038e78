// A thread has a cell, and a launch is one stage: flux and update together. Memory is the limit. A
// stage leaves each cell as a record of 32 bytes, with the pressure and the speeds that its
// neighbours need, so a neighbour costs one sector and not five, and no division or root. A
// boundary is a record too, before the first cell's, so all of a cell's loads are in flight
// together.
#include <cmath>

#include "core/gpu/gpu.hpp"
#include "core/gpu/reciprocal.hpp"
#include "level2/cfd/cfd.hpp"

namespace shakedown::cfd {
namespace {

using gpu::Pack;

constexpr unsigned threads = 128;

/// What follows the variables in a record.
enum Derived : unsigned { pressure = variables, wave_speed, inverse_density, record_size };
using Record = Pack<float, record_size>;
constexpr Count boundary_records = 2;

struct alignas(16) Normals {
  float of[faces][axes];
};

__device__ __forceinline__ void derive(Record& cell) {
  const float inverse = gpu::reciprocal(cell[0]);
  const float square = (cell[1] * cell[1] + cell[2] * cell[2] + cell[3] * cell[3]) * inverse;
  cell[inverse_density] = inverse;
  cell[pressure] = (heat_ratio - 1) * (cell[energy] - 0.5F * square);
  cell[wave_speed] = std::sqrt(square * inverse) + std::sqrt(heat_ratio * cell[pressure] * inverse);
}

__device__ __forceinline__ float normal_speed(const Record& cell, const float (&normal)[axes]) {
  return (normal[0] * cell[1] + normal[1] * cell[2] + normal[2] * cell[3]) * cell[inverse_density];
}

/// Adds `carrier` times the variables, the pressure's work at `speed`, and its push on `area`.
__device__ __forceinline__ void add_flux(const Record& cell, float carrier, float speed,
                                         const float (&area)[axes], float (&outflow)[variables]) {
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < variables; ++k) outflow[k] += carrier * cell[k];
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < axes; ++k) outflow[1 + k] += cell[pressure] * area[k];
  outflow[energy] += cell[pressure] * speed;
}

/// The records of the stage before a step's first, and of its first and second.
struct Records {
  Record* of[stages];
};

__global__ void __launch_bounds__(threads)
    start_kernel(const float* __restrict__ initial, Count cells, Records records) {
  const Count i = gpu::global_thread();
  if (i > cells) return;
  Record cell;
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < variables; ++k) {
    cell[k] = i < cells ? initial[i * variables + k] : free_stream(k);
  }
  derive(cell);
  if (i < cells) {
    records.of[0][i] = cell;
    return;
  }
  SHAKEDOWN_UNROLL
  for (Record* const of_stage : records.of) {
    of_stage[far_field] = cell;
    of_stage[wall] = Record{};  // which carries nothing
  }
}

/// `start` may be `to`. The last stage of all writes `state` instead.
__global__ void __launch_bounds__(threads)
    stage_kernel(Problem problem, const Record* start, const Record* __restrict__ from, Record* to,
                 float* __restrict__ state, float share) {
  const Count i = gpu::global_thread();
  if (i >= problem.paces.size()) return;
  const auto neighbours =
      reinterpret_cast<const Pack<Neighbour, faces>*>(problem.neighbours.data())[i];
  const Normals normals = reinterpret_cast<const Normals*>(problem.normals.data())[i];
  const Record own = from[i];
  Record cell = start[i];
  const float pace = problem.paces[i];

  // Twice the outflow. A cell's own flux is linear in the normal, so it is taken once.
  float outflow[variables] = {};
  float open[axes] = {};
  float pressed[axes] = {};
  float viscosities = 0;
  SHAKEDOWN_UNROLL
  for (unsigned face = 0; face < faces; ++face) {
    const Record other = from[neighbours[face]];
    const bool is_wall = neighbours[face] == wall;
    const auto& normal = normals.of[face];
    float square = 0;
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < axes; ++k) {
      square += normal[k] * normal[k];
      open[k] += is_wall ? 0 : normal[k];
      pressed[k] += is_wall ? 2 * normal[k] : normal[k];
    }
    const float viscosity = (neighbours[face] < 0 ? 0 : smoothing) * std::sqrt(square) *
                            (own[wave_speed] + other[wave_speed]);
    viscosities += viscosity;
    const float speed = normal_speed(other, normal);
    add_flux(other, speed - viscosity, speed, normal, outflow);
  }
  const float speed = normal_speed(own, open);
  add_flux(own, speed + viscosities, speed, pressed, outflow);

  const float factor =
      0.5F * share * pace * (problem.steps_locally ? gpu::reciprocal(cell[wave_speed]) : 1);
  SHAKEDOWN_UNROLL
  for (unsigned k = 0; k < variables; ++k) cell[k] -= factor * outflow[k];
  if (state == nullptr) {
    derive(cell);
    to[i] = cell;
  } else {
    SHAKEDOWN_UNROLL
    for (unsigned k = 0; k < variables; ++k) state[i * variables + k] = cell[k];
  }
}

Advance::Call prepare(Device& device, const Problem& problem) {
  const Count cells = problem.paces.size();
  // Each stage's first cell begins a cache line.
  constexpr Count lead = round_up(boundary_records, 128 / sizeof(Record));
  const Count stride = lead + round_up(cells, lead);
  const Buffer<Record> buffer(device, stages * stride);
  return [=](DeviceSpan<const float> initial, DeviceSpan<float> state, Stream& stream) {
    Records records{};
    for (Count stage = 0; stage < stages; ++stage) {
      records.of[stage] = buffer.span().data() + stage * stride + lead;
    }
    gpu::launch(start_kernel, {ceil_div(cells + 1, threads), threads}, stream, initial.data(),
                cells, records);
    for (Count turn = 0; turn < problem.steps * stages; ++turn) {
      const Count stage = turn % stages;
      gpu::launch(stage_kernel, {ceil_div(cells, threads), threads}, stream, problem, records.of[0],
                  records.of[stage], records.of[(stage + 1) % stages],
                  turn + 1 == problem.steps * stages ? state.data() : nullptr,
                  1 / static_cast<float>(stages + 1 - stage));
    }
  };
}

const Provide<Advance> provided{prepare};

}  // namespace
}  // namespace shakedown::cfd
