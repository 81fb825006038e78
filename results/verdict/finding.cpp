#include "results/verdict/finding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/summary.hpp"
#include "results/verdict/facts.hpp"

namespace shakedown {
namespace {

std::string name_of_spot(Spot at, const Fleet& fleet) {
  const std::string& host = fleet.name_of_host(at.host);
  if (at.device < 0) return host;
  const auto is_gpu = [&](const FleetDevice& device) {
    return device.at == at && device.backend != "cpu";
  };
  return fmt::format("{} {} {}", host,
                     std::ranges::any_of(devices_on(fleet, at.host), is_gpu) ? "GPU" : "device",
                     at.device);
}

}  // namespace

std::vector<std::string> Verdict::hosts_that(Ruling wanted, const Fleet& fleet) const {
  std::vector<std::string> names;
  for (Count host = 0; host < hosts.size(); ++host) {
    if (hosts[host] == wanted) names.push_back(fleet.hosts[host]);
  }
  return names;
}

int Verdict::exit_code() const {
  return ruling == Ruling::pass   ? exit_passed
         : ruling == Ruling::fail ? exit_failed
                                  : exit_incomplete;
}

std::string name_of_subject(const Symptom& symptom, const Fleet& fleet) {
  if (symptom.subject == Subject::fleet) return "the fleet";
  if (symptom.subject == Subject::node) return fleet.name_of_host(symptom.at.host);
  if (symptom.subject == Subject::device) return name_of_spot(symptom.at, fleet);
  const bool is_inside = symptom.at.host == symptom.peer.host;
  const auto name = [&](Spot at) { return name_of_spot(is_inside ? at : Spot{at.host}, fleet); };
  return fmt::format("link {} to {}", name(symptom.at), name(symptom.peer));
}

}  // namespace shakedown
