#include "results/compare/backends.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/benchmark/statistics.hpp"
#include "results/rules/trials.hpp"

namespace shakedown {
namespace {

using Field = std::vector<Contender>;

/// For each metric of each case, in the results' order, all that ran it.
std::vector<Field> fields_of(const Fleet& fleet) {
  std::map<std::pair<Category, Count>, Count> index_of;
  std::vector<Field> fields;
  const std::vector<bool> speeds = speeds_of(fleet);
  for (Count index = 0; index < speeds.size(); ++index) {
    if (!speeds[index]) continue;
    const Population& population = fleet.populations[index];
    std::vector<double> values;
    for (const Standing& standing : standings_of(population))
      values.push_back(standing.best->value);
    const Contender contender{&population.kind, median(values)};
    if (contender.value <= 0) continue;
    Category task = population.kind;
    task.backend = task.model = "";
    const Count ranks = job_ranks_of(fleet, task, population.observations.back().run);
    const auto [entry, is_new] = index_of.try_emplace({task, ranks}, fields.size());
    if (is_new) fields.emplace_back();
    fields[entry->second].push_back(contender);
  }
  return fields;
}

std::string advice_for(const std::vector<Field>& fields) {
  std::set<std::string> backends;
  std::map<std::string, const Category*> first_of_benchmark;
  for (const Field& field : fields) {
    const Category& kind = *field.front().kind;
    backends.insert(kind.backend);
    const Category& other = *first_of_benchmark.try_emplace(kind.benchmark, &kind).first->second;
    if (other.backend == kind.backend) continue;
    return printable(fmt::format(
        "no case ran at equal sizes on two back ends: {} has {} on {}, and {} on {}. The default "
        "size depends on the device, so give each run the same --size, such as medium, and the "
        "same number of ranks",
        kind.benchmark, other.params, other.backend, kind.params, kind.backend));
  }
  if (backends.size() > 1) return "the back ends have no benchmark in common; run the same on each";
  return "the results have speeds of one back end at most; run the same cases with another "
         "--backend and the same --size, such as medium, and name both files";
}

}  // namespace

BackendRatios compare_backends(const Fleet& fleet) {
  BackendRatios result;
  std::vector<Field> fields = fields_of(fleet);
  std::map<std::array<std::string, 4>, MeanRatio> means;  // with the sum of the logarithms
  for (Field& field : fields) {
    // The order of their names makes the CPU the reference, and else CUDA.
    std::ranges::stable_sort(field, {}, [](const Contender& one) { return one.kind->backend; });
    if (field.front().kind->backend == field.back().kind->backend) ++result.unmatched;
    for (const Contender& reference : field) {
      for (const Contender& one : field) {
        if (one.kind->backend <= reference.kind->backend) continue;
        const double ratio = one.value / reference.value;
        const double speedup = one.kind->better == Better::higher ? ratio : 1 / ratio;
        result.ratios.push_back({one, reference, speedup});
        const std::array pair{reference.kind->backend, reference.kind->model, one.kind->backend,
                              one.kind->model};
        MeanRatio& mean =
            means.try_emplace(pair, MeanRatio{one.kind, reference.kind}).first->second;
        ++mean.cases;
        mean.speedup += std::log(speedup);
      }
    }
  }
  for (auto& [pair, mean] : means) {
    mean.speedup = std::exp(mean.speedup / static_cast<double>(mean.cases));
    result.means.push_back(mean);
  }
  if (result.ratios.empty()) result.advice = advice_for(fields);
  return result;
}

}  // namespace shakedown
