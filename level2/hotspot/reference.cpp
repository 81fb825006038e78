#include "level2/hotspot/reference.hpp"

#include <cmath>

#include "core/cpu/threads.hpp"
#include "core/cpu/with_fma.hpp"

namespace shakedown::hotspot {
namespace {

template <typename T>
struct Row {
  const T* above;
  const T* here;
  const T* below;
  const T* power;
  Count n;
  Weights<T> weights;
};

template <typename T>
[[gnu::always_inline]] inline void step_cells(const Row<T> row, T* next) {
  const auto step = [&](Count west, Count x, Count east) __attribute__((always_inline)) {
    const T around = (row.here[west] + row.here[east]) + (row.above[x] + row.below[x]);
    const T source = std::fma(row.weights.power, row.power[x], row.weights.ambient);
    next[x] =
        std::fma(row.weights.neighbour, around, std::fma(row.weights.own, row.here[x], source));
  };
  const Count last = row.n - 1;
  step(0, 0, last > 0 ? 1 : 0);
  for (Count x = 1; x < last; ++x) step(x - 1, x, x + 1);
  if (last > 0) step(last - 1, last, last);
}

// A template cannot have clones.
SHAKEDOWN_WITH_FMA void step_row(const Row<float>& row, float* next) { step_cells(row, next); }
SHAKEDOWN_WITH_FMA void step_row(const Row<double>& row, double* next) { step_cells(row, next); }

}  // namespace

template <typename T>
void simulate_plainly(const Problem<T>& problem, const HostVector<T>& power,
                      HostVector<T>& temperature) {
  const Count n = problem.n;
  HostVector<T> next(temperature.size());
  for (Count step = 0; step < problem.steps; ++step) {
    cpu::parallel_for(n, [&](cpu::Range rows) {
      for (Count y = rows.begin; y < rows.end; ++y) {
        const T* const here = &temperature[y * n];
        const T* const above = y > 0 ? here - n : here;
        const T* const below = y + 1 < n ? here + n : here;
        step_row(Row<T>{above, here, below, &power[y * n], n, problem.weights}, &next[y * n]);
      }
    });
    temperature.swap(next);
  }
}

template void simulate_plainly(const Problem<float>&, const HostVector<float>&, HostVector<float>&);
template void simulate_plainly(const Problem<double>&, const HostVector<double>&,
                               HostVector<double>&);

}  // namespace shakedown::hotspot
