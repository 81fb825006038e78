#pragma once

#include "results/rules/case_pattern.hpp"
#include "results/verdict/finding.hpp"

namespace shakedown {

struct Clause {
  std::string name;
  std::string origin;    ///< FILE:LINE
  CasePattern pattern;   ///< its params are as `--set` takes them, and as results spell them
  bool stagger = false;  ///< its case is to run on one device of a node at a time
};

struct Contract {
  std::vector<Clause> clauses;
};

/// Throws InputError.
Contract read_contract(const std::string& path);
/// Throws InputError for a benchmark or metric that neither shakedown nor the fleet has.
void judge_by_contract(const Fleet& fleet, const Contract& contract, Dossier& dossier);
/// A row for each clause and node.
std::string clauses_csv(const Verdict& verdict, const Fleet& fleet);

}  // namespace shakedown
