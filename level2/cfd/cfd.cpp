#include "level2/cfd/cfd.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/benchmark/case.hpp"
#include "core/benchmark/time_split.hpp"
#include "level2/cfd/mesh.hpp"

namespace shakedown::cfd {
namespace {

using State = std::array<double, variables>;
using Normal = std::array<double, axes>;

struct Gas {
  State state;
  double pressure;
  double wave_speed;

  static Gas of(const State& u) {
    const double speed_squared = (u[1] * u[1] + u[2] * u[2] + u[3] * u[3]) / (u[0] * u[0]);
    const double pressure = (heat_ratio - 1.0) * (u[energy] - u[0] * speed_squared / 2);
    return {u, pressure, std::sqrt(speed_squared) + std::sqrt(heat_ratio * pressure / u[0])};
  }

  State flux(const Normal& n) const {
    const double mass = n[0] * state[1] + n[1] * state[2] + n[2] * state[3];
    const double speed = mass / state[0];
    return {mass, speed * state[1] + pressure * n[0], speed * state[2] + pressure * n[1],
            speed * state[3] + pressure * n[2], speed * (state[energy] + pressure)};
  }
};

/// The state whose variable k is `value(k)`.
template <typename Value>
Gas gas_of(const Value& value) {
  return Gas::of({value(0U), value(1U), value(2U), value(3U), value(4U)});
}

double area_of(const Normal& n) { return std::sqrt(n[0] * n[0] + n[1] * n[1] + n[2] * n[2]); }

Normal normal_of(const Cell& cell, Count face) {
  return {cell.normals[face][0], cell.normals[face][1], cell.normals[face][2]};
}

/// The host's copy of a problem.
struct Flow {
  Mesh mesh;
  HostVector<float> initial;
  HostVector<float> paces;
  bool steps_locally;
  Count steps;

  double factor(Count i, const Gas& start) const {
    return steps_locally ? paces[i] / start.wave_speed : paces[i];
  }
};

/// With `stepping=global`, every cell takes the shortest of the cells' first steps, every time.
void set_paces(Flow& flow) {
  const Count cells = flow.mesh.size();
  flow.paces.resize(cells);
  for (Count i = 0; i < cells; ++i) flow.paces[i] = 0.5F / std::sqrt(flow.mesh[i].volume);
  if (flow.steps_locally) return;
  double shortest = std::numeric_limits<double>::infinity();
  for (Count i = 0; i < cells; ++i) {
    const Gas gas = gas_of([&](unsigned k) { return flow.initial[i * variables + k]; });
    shortest = std::min(shortest, flow.paces[i] / gas.wave_speed * flow.mesh[i].volume);
  }
  for (Count i = 0; i < cells; ++i)
    flow.paces[i] = static_cast<float>(shortest / flow.mesh[i].volume);
}

/// A file's mesh starts in the free stream, as in Rodinia. On a generated one each cell is
/// disturbed, so that a wrong neighbour shows everywhere.
Flow make_flow(const Case& test) {
  const bool generated = test.files().empty();
  const float disturbance = generated ? 0.125F : 0;
  Flow flow{.mesh = generated ? generate_mesh(test.count("n"), test.random("corners"))
                              : read_mesh(test.files().front()),
            .steps_locally = test.choice("stepping") == "local",
            .steps = test.count("steps")};
  flow.initial.resize(flow.mesh.size() * variables);
  const Random random = test.random("initial_state");
  cpu::parallel_for(flow.initial.size(), [&](cpu::Range range) {
    for (Count i = range.begin; i < range.end; ++i) {
      flow.initial[i] = free_stream(i % variables) + disturbance * random.centered<float>(i);
    }
  });
  set_paces(flow);
  return flow;
}

State outflow_of(const Cell& cell, const Gas& own, const HostVector<Gas>& gases, const Gas& far) {
  State outflow{};
  for (Count face = 0; face < faces; ++face) {
    const Normal normal = normal_of(cell, face);
    const Neighbour neighbour = cell.neighbours[face];
    if (neighbour == wall) {
      for (Count k = 0; k < axes; ++k) outflow[1 + k] += own.pressure * normal[k];
      continue;
    }
    const Gas& other = neighbour == far_field ? far : gases[neighbour];
    const double viscosity =
        neighbour == far_field ? 0
                               : smoothing * area_of(normal) * (own.wave_speed + other.wave_speed);
    const State mine = own.flux(normal);
    const State theirs = other.flux(normal);
    for (Count k = 0; k < variables; ++k) {
      outflow[k] += (mine[k] + theirs[k] + viscosity * (own.state[k] - other.state[k])) / 2;
    }
  }
  return outflow;
}

/// Face by face, in fp64. `noise` is added to the initial state, at random, times the free stream.
HostVector<Gas> advance_plainly(const Flow& flow, double noise) {
  const Count cells = flow.mesh.size();
  constexpr Count cells_for_a_thread = 256;
  const Gas far = gas_of(free_stream);
  const Random random(0, "noise");
  std::array<HostVector<Gas>, stages> gases;
  for (HostVector<Gas>& of_stage : gases) of_stage.resize(cells);
  cpu::parallel_for(cells, [&](cpu::Range range) {
    for (Count i = range.begin; i < range.end; ++i) {
      gases[0][i] = gas_of([&](unsigned k) {
        const Count at = i * variables + k;
        return flow.initial[at] + noise * free_stream(k) * random.centered<double>(at);
      });
    }
  });
  for (Count turn = 0; turn < flow.steps * stages; ++turn) {
    const Count stage = turn % stages;
    cpu::parallel_for(
        cells,
        [&](cpu::Range range) {
          for (Count i = range.begin; i < range.end; ++i) {
            const State outflow = outflow_of(flow.mesh[i], gases[stage][i], gases[stage], far);
            const Gas& start = gases[0][i];
            const double factor = flow.factor(i, start) / static_cast<double>(stages + 1 - stage);
            gases[(stage + 1) % stages][i] =
                gas_of([&](unsigned k) { return start.state[k] - factor * outflow[k]; });
          }
        },
        cells_for_a_thread);
  }
  return std::move(gases[0]);
}

/// For each variable. A step rounds the state once, and the fluxes several times, which count as
/// much as the part of a cell that they replace. A stable flow carries these errors along without
/// making them larger, so they add up over the steps. NaN if the flow has diverged.
State tolerances(const Flow& flow, const HostVector<Gas>& gases) {
  constexpr double flux_roundings = 8;
  // No shock at this speed comes near it, and one such cell would set the tolerance of them all.
  constexpr double most_growth = 100;
  double courant = 0;
  State scale{};
  for (Count i = 0; i < gases.size(); ++i) {
    const Gas& gas = gases[i];
    const double growth =
        std::max(gas.state[0] / free_stream(0), gas.state[energy] / free_stream(energy));
    if (!std::isfinite(gas.wave_speed) || gas.state[0] <= 0 || growth > most_growth) {
      scale.fill(std::numeric_limits<double>::quiet_NaN());
      return scale;
    }
    double area = 0;
    for (Count face = 0; face < faces; ++face) area += area_of(normal_of(flow.mesh[i], face));
    courant = std::max(courant, flow.factor(i, gas) / 2 * gas.wave_speed * area / 2);
    scale[0] = std::max(scale[0], gas.state[0]);
    scale[1] = std::max(scale[1], gas.state[0] * gas.wave_speed);
    scale[energy] = std::max(scale[energy], gas.state[energy] + gas.pressure);
  }
  scale[2] = scale[3] = scale[1];
  const double roundings = static_cast<double>(flow.steps) * (2 + flux_roundings * courant);
  for (double& of_variable : scale) of_variable *= roundings * unit_roundoff<float>;
  return scale;
}

/// Whether errors as small as one rounding grow to much of the tolerance, on the host itself.
bool amplifies_rounding(const Flow& flow, const HostVector<Gas>& expected, const State& tolerance) {
  const HostVector<Gas> disturbed = advance_plainly(flow, unit_roundoff<float>);
  for (Count i = 0; i < expected.size(); ++i) {
    for (Count k = 0; k < variables; ++k) {
      const double allowed = tolerance[k] * std::max(0.125, 1 / static_cast<double>(flow.steps));
      if (!matches(disturbed[i].state[k], {expected[i].state[k], allowed})) return true;
    }
  }
  return false;
}

void verify(Case& test, const Flow& flow, DeviceSpan<float> state) {
  const HostVector<Gas> expected = advance_plainly(flow, 0);
  const State tolerance = tolerances(flow, expected);
  try {
    test.verify_each(state, [&](Count i) {
      return Expected{expected[i / variables].state[i % variables], tolerance[i % variables]};
    });
  } catch (const WrongResult&) {
    // The mesh must not make a sound device look wrong. A generated one of very few cells can
    // diverge too, but only after thousands of steps.
    constexpr Count surely_stable_steps = 100;
    const bool is_stable = test.files().empty() && flow.steps <= surely_stable_steps;
    if (is_stable || !amplifies_rounding(flow, expected, tolerance)) throw;
    throw Skipped(fmt::format(
        "needs a stable flow: on this mesh it diverges on the host too; take fewer steps{}",
        test.files().empty() ? " or more cells"
                             : ", check that the normals point outwards, or scale the mesh down"));
  }
}

void run(Case& test) {
  const Flow flow = make_flow(test);
  const Mesh& mesh = flow.mesh;
  const Count cells = mesh.size();
  const Problem problem{
      .neighbours =
          test.input<Neighbour>("neighbours", {cells, faces},
                                [&](Count i) { return mesh[i / faces].neighbours[i % faces]; }),
      .normals = test.input<float>(
          "normals", {cells, faces * axes},
          [&](Count i) { return mesh[i / axes / faces].normals[i / axes % faces][i % axes]; }),
      .paces = test.upload("paces", flow.paces),
      .steps_locally = flow.steps_locally,
      .steps = flow.steps};
  test.input<float>("volumes", cells, [&](Count i) { return mesh[i].volume; });
  const Shape shape{cells, variables};
  const auto initial =
      test.input<float>("initial_state", shape, [&](Count i) { return flow.initial[i]; });
  const auto state = test.output<float>("state", shape);
  const auto advance = test.kernel<Advance>(problem);

  const Timing time = test.time([&](Stream& stream) { advance(initial, state, stream); });

  verify(test, flow, state);
  test.report_rate("rate", static_cast<double>(cells * flow.steps) / 1e9, time);
}

/// The mesh and the states of a step together are beyond the cache.
Count automatic_cells(const Model& model, const Params& /*params*/) {
  constexpr Count cell_bytes = 160;
  return ceil_div(model.bytes_beyond_cache(), cell_bytes);
}

const Registration registration{{
    .name = "level2.cfd",
    .summary = "Rodinia's solver of the Euler equations on tetrahedra (unstructured grid)",
    .parameters = {choice("stepping",
                          "A time step for each cell, as in Rodinia, or one for all, which "
                          "conserves mass",
                          {"local", "global"}, {"local"}),
                   count("n", "Cells",
                         {.tiny = 150,
                          .small = 97'046,
                          .medium = 1 << 20,
                          .large = 1 << 23,
                          .automatic = automatic_cells,
                          .most = most_cells}),
                   count("steps", "Time steps, of three stages each",
                         {.tiny = 2, .small = 4, .medium = 4, .large = 4, .most = 10'000})},
    .metrics = with_time_split({rate_metric("Gcell/s", "cells x steps / time")}),
    .input = Input{.help = "A mesh of tetrahedra in Rodinia's format",
                   .replaces = {"n"},
                   .recognises = looks_like_mesh,
                   .check = [](const std::vector<std::string>& paths) { read_mesh(paths[0]); }},
    .counts_transfers = true,
    .run = run,
}};

}  // namespace
}  // namespace shakedown::cfd
