#include "results/rules/baseline.hpp"
namespace shakedown {
Baseline read_baseline(const std::string&) { return {}; }
void judge_by_baseline(const Fleet&, const Baseline&, Dossier&) {}
}  // namespace shakedown
