#pragma once

#include "results/rules/target.hpp"
#include "results/verdict/finding.hpp"

namespace shakedown {

enum class Statistic { min, median, mean, max, sum, spread, count };
constexpr auto names_of(Statistic /*tag*/) {
  return std::array{"min", "median", "mean", "max", "sum", "spread", "count"};
}

/// Its case is Target::pattern, and Target::backend says where that is to run, if it matters.
struct Clause : Target {
  std::string name;
  bool stagger = false;                 ///< its case is to run on one device of a node at a time
  std::optional<Statistic> statistic;   ///< over the node; without one, the worst
  std::optional<Statistic> per_device;  ///< first, over the links that each device sends on
  Quantity limit;
  Better side = Better::none;  ///< higher for a floor; none leaves it to the metric
};

struct Contract {
  std::vector<Clause> clauses;
};

/// Throws InputError.
Contract read_contract(const std::string& path);
/// Throws InputError for a benchmark or metric that neither shakedown nor the fleet has.
void judge_by_contract(const Fleet& fleet, const Contract& contract, Dossier& dossier);
/// Throws now what judging the results of a run would throw later.
void check_before_running(const Contract& contract);
/// A row for each clause and node.
std::string clauses_csv(const Verdict& verdict, const Fleet& fleet);

}  // namespace shakedown
