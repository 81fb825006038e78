#include "results/report/inventory_data.hpp"

#include <map>
#include <tuple>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/io/host_list.hpp"
#include "results/report/page_data.hpp"

namespace shakedown::report {
namespace {

class Inventory {
 public:
  /// Its host, its device, and a name such as a NIC's.
  using Item = std::tuple<int, int, std::string>;

  Inventory() { index_of(""); }

  void set(const std::string& table, const Item& item, const std::string& name,
           const std::string& value) {
    if (value.empty()) return;
    Table& into = tables_[table];
    const Count column = into.columns.try_emplace(name, into.columns.size()).first->second;
    std::vector<int>& row = into.rows[item];
    if (row.size() <= column) row.resize(column + 1);
    row[column] = index_of(value);
  }

  std::string json() {
    std::vector<std::string> tables;
    for (auto& [name, table] : tables_) {
      std::vector<std::string> columns(table.columns.size());
      for (const auto& [column, index] : table.columns) columns[index] = text_json(column);
      std::vector<std::string> rows;
      for (auto& [item, row] : table.rows) {
        const auto& [host, device, part] = item;
        row.resize(columns.size());
        row.insert(row.begin(), {host, device, index_of(part)});
        rows.push_back(integers_json(row));
      }
      tables.push_back(object_json({{"name", text_json(name)},
                                    {"columns", array_json(columns)},
                                    {"rows", array_json(rows)}}));
    }
    return object_json({{"texts", array_json(texts_)}, {"tables", array_json(tables)}});
  }

 private:
  struct Table {
    std::map<std::string, Count> columns;
    std::map<Item, std::vector<int>> rows;
  };

  int index_of(const std::string& text) {
    const auto [entry, is_new] = indices_.try_emplace(text, texts_.size());
    if (is_new) texts_.push_back(text_json(text));
    return entry->second;
  }

  std::map<std::string, Table> tables_;
  std::unordered_map<std::string, int> indices_;
  std::vector<std::string> texts_;
};

void add_rank(const RankInfo& rank, int host, Inventory& inventory) {
  inventory.set("host", {host, -1, ""}, "cpu_model", rank.cpu_model);
  inventory.set("host", {host, -1, ""}, "os", rank.os);
  const std::pair<const char*, std::string> facts[] = {
      {"model", rank.device_name},
      {"memory", rank.memory_bytes == 0 ? "" : format_bytes(rank.memory_bytes)},
      {"gpu_driver", rank.driver},
      {"runtime", rank.runtime},
      {"pci_address", rank.pci_address},
      {"uuid", rank.uuid},
      {"cores", rank.cores},
      {"problem", rank.problem}};
  for (const auto& [name, value] : facts)
    inventory.set(rank.backend == "cpu" ? "cpu" : "gpu", {host, rank.device, ""}, name, value);
}

void add_run(const RunRecord& run, int number, Inventory& inventory) {
  std::vector<std::string> hosts;
  hosts.reserve(run.ranks.size());
  for (const RankInfo& rank : run.ranks) hosts.push_back(rank.host);
  const RunInfo& info = run.info;
  const std::pair<const char*, std::string> facts[] = {
      {"time", info.time},
      {"label", info.label},
      {"hosts", compress_hosts(hosts)},
      {"slurm_job", info.slurm_job},
      {"version", info.version},
      {"command_line", info.command_line},
      {"warnings", join(split(info.warnings, '\n'), " ")}};
  for (const auto& [name, value] : facts) inventory.set("run", {-1, number, info.id}, name, value);
}

}  // namespace

std::string inventory_json(const Fleet& fleet) {
  Inventory inventory;
  int number = 0;
  for (const RunRecord& run : fleet.runs) {
    add_run(run, number++, inventory);
    for (const RankInfo& rank : run.ranks) add_rank(rank, fleet.host_named(rank.host), inventory);
    for (const InventoryRow& fact : run.inventory) {
      const Count space = fact.component.find(' ');  // as in "nic mlx5_0 port 1"
      const std::string part = space == std::string::npos ? "" : fact.component.substr(space + 1);
      inventory.set(fact.component.substr(0, space),
                    {fleet.host_named(fact.host), fact.device, part}, fact.name, fact.value);
    }
  }
  return inventory.json();
}

}  // namespace shakedown::report
