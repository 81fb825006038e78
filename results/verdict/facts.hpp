#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "results/fleet.hpp"

namespace shakedown {

/// The latest value of each fact of the inventory. What the ranks record of a device is there too,
/// under the component `rank`. It refers to the fleet's texts.
class FactTable {
 public:
  using Key = std::pair<std::string_view, std::string_view>;  ///< name and component
  using Values = std::map<Spot, std::string_view>;

  explicit FactTable(const Fleet& fleet);

  const std::map<Key, Values>& all() const { return facts_; }
  /// Empty if it is not known.
  std::string_view text(Spot at, std::string_view component, std::string_view name) const;
  std::optional<double> number(Spot at, std::string_view component, std::string_view name) const;

 private:
  std::map<Key, Values> facts_;
};

/// The 400 of "400 Gbit/s".
std::optional<double> leading_number(std::string_view text);

/// The devices of one host, of every back end.
std::span<const FleetDevice> devices_on(const Fleet& fleet, int host);

/// Of a device; or, for a node, of its first GPU, or else of its processor.
std::string_view model_at(const Fleet& fleet, Spot at);

/// The hosts that have this note, each with its text.
std::vector<std::pair<int, std::string>> noted(const Fleet& fleet, std::string_view name);

}  // namespace shakedown
