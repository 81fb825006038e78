#include "results/rules/contract.hpp"
namespace shakedown {
Contract read_contract(const std::string&) { return {}; }
void judge_by_contract(const Fleet&, const Contract&, Dossier&) {}
std::string clauses_csv(const Verdict&, const Fleet&) { return {}; }
}  // namespace shakedown
