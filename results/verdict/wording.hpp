#pragma once

#include <string>

#include "results/verdict/judge.hpp"

// The pieces that reasons are made of.
namespace shakedown {

/// Three significant digits.
std::string brief(double value);
/// "12.1 GB/s".
std::string brief(double value, const std::string& unit);

/// "host-to-device"; or, of a metric that the guide does not name, "level1.fft flops".
std::string label_of(const Category& kind, const Guide& guide);

/// A symptom of this metric, with no place or reason yet.
Symptom symptom_of(const Category& kind, Evidence evidence);

/// As a host list, cut short if that is long.
std::string list_of_hosts(const std::vector<int>& hosts, const Fleet& fleet);

/// A device, or a node for a spot that has no device.
inline Subject subject_at(Spot at) { return at.device < 0 ? Subject::node : Subject::device; }

}  // namespace shakedown
