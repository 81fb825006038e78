#pragma once

#include "results/verdict/facts.hpp"
#include "results/verdict/judge.hpp"

// The sources of evidence, and how what they find is put together.
namespace shakedown {

/// Wrong results, crashes, timeouts, devices that could not be used, and nodes that were lost.
void check_correctness(const Fleet& fleet, Dossier& dossier);
void check_peers(const Fleet& fleet, const Criteria& criteria, Dossier& dossier);
void check_limits(const Fleet& fleet, const FactTable& facts, const Guide& guide, Dossier& dossier);
/// Error counters, throttling, and PCIe links under load.
void check_telemetry(const Fleet& fleet, const FactTable& facts, Dossier& dossier);
void check_inventory(const Fleet& fleet, const FactTable& facts, Dossier& dossier);
/// What is missing. It comes last, as it needs to know whose speed was judged.
void check_coverage(const Fleet& fleet, const Criteria& criteria, Dossier& dossier);

/// Moves each symptom to the smallest thing that explains it, and gives each such thing one
/// finding.
std::vector<Finding> group_symptoms(const Fleet& fleet, std::vector<Symptom> symptoms);

}  // namespace shakedown
