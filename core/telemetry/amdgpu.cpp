// An AMD GPU, through the files of the amdgpu driver. xgmi_error is left alone: reading it clears
// it, and can write to the kernel's log.
#include <algorithm>
#include <utility>

#include "core/base/environment.hpp"
#include "core/base/text.hpp"
#include "core/telemetry/amdgpu_metrics.hpp"
#include "core/telemetry/source.hpp"
#include "core/telemetry/sysfs.hpp"

namespace shakedown::telemetry {
namespace {

constexpr double milli = 1e-3;
constexpr double micro = 1e-6;

// The kernel's SMU_THROTTLER_*_BIT.
constexpr std::uint64_t power_and_current_bits = 0x0000'0000'00FF'00FF;
constexpr std::uint64_t temperature_bits = 0x0000'0FFF'0000'0000;
constexpr std::uint64_t hot_signal_bits = 0x0000'F000'0000'0000;

/// From lines such as "1: 2100Mhz *".
std::optional<double> highest_level(const std::string& levels) {
  std::optional<double> highest;
  for (const std::string& line : split(lower_case(levels), '\n')) {
    const Count start = line.find(':') + 1;
    const auto megahertz = parse_whole(line.substr(start, line.find("mhz") - start));
    if (megahertz > 0U) highest = std::max(highest.value_or(0), static_cast<double>(*megahertz));
  }
  return highest;
}

/// From the links to each GPU of the hive, as "00 01 01 01".
std::optional<double> total_links(const std::string& list) {
  std::optional<double> total;
  for (const std::string& word : split(list, ' ')) {
    const auto links = parse_whole(word, 16);
    if (!links) return std::nullopt;
    total = total.value_or(0) + static_cast<double>(*links);
  }
  return total;
}

/// The file of error counts for each block of the chip: umc_err_count, or lately aca_umc.
std::map<std::string, std::string> ras_blocks(const std::string& ras) {
  constexpr std::string_view prefix = "aca_";
  constexpr std::string_view suffix = "_err_count";
  std::map<std::string, std::string> blocks;
  for (const std::string& path : entries(ras)) {
    const std::string name = name_of(path);
    if (name.starts_with(prefix)) blocks.emplace(name.substr(prefix.size()), path);
    if (name.ends_with(suffix)) blocks.emplace(name.substr(0, name.size() - suffix.size()), path);
  }
  return blocks;
}

class AmdGpu : public Source {
 public:
  explicit AmdGpu(const std::string& folder)
      : folder_(folder + "/"), blocks_(ras_blocks(folder + "/ras")) {
    for (const std::string& hwmon : entries(folder + "/hwmon", "hwmon")) hwmon_ = hwmon + "/";
    die_sensor_ = labelled_temperature(hwmon_, "junction");
    if (die_sensor_.empty()) die_sensor_ = labelled_temperature(hwmon_, "edge");
    memory_sensor_ = labelled_temperature(hwmon_, "mem");
  }

  void describe(Facts& facts) override {
    facts.set("gpu", "serial", text("serial_number"));
    facts.set("gpu", "model", text("product_name"));
    facts.set("gpu", "unique_id", text("unique_id"));
    facts.set("gpu", "part_number", text("product_number"));
    facts.set("gpu", "vbios", text("vbios_version"));
    facts.set("gpu", "module_id", read_whole(folder_ + "xgmi_physical_id"));
    facts.set("gpu", "compute_partition", text("current_compute_partition"));
    facts.set("gpu", "memory_partition", text("current_memory_partition"));
    const auto set_watts = [&](const char* name, const char* file) {
      const std::optional<double> microwatts = sensor(file);
      if (microwatts > 0.0) facts.set("gpu", name, *microwatts * micro, "W");
    };
    set_watts("power_limit", "power1_cap");
    set_watts("default_power_limit", "power1_cap_default");
    facts.set("gpu", "max_clock", highest_level(text("pp_dpm_sclk")), "MHz");
    facts.set("gpu", "max_memory_clock", highest_level(text("pp_dpm_mclk")), "MHz");
    facts.set("gpu", "xgmi_links_up", total_links(text("xgmi_num_links")));
    facts.set("gpu", "xgmi_links_up", metrics().xgmi_links_up);
    // The driver itself holds some hundreds of megabytes.
    if (const auto used = read_whole(folder_ + "mem_info_vram_used")) {
      const bool is_busy =
          *used > gibibyte || read_whole(folder_ + "gpu_busy_percent").value_or(0) > 0;
      facts.set("gpu", "busy", is_busy ? "yes" : "no");
    }
    describe_memory(facts);
  }

  void begin() override { residency_.reset(); }

  void sample(Sample& sample) override {
    sample.set(Gauge::clock, sensor("freq1_input"), micro);
    sample.set(Gauge::memory_clock, sensor("freq2_input"), micro);
    sample.set(Gauge::temperature, read_whole(die_sensor_), milli);
    sample.set(Gauge::memory_temperature, read_whole(memory_sensor_), milli);
    const auto power = sensor("power1_input");
    sample.set(Gauge::power, power ? power : sensor("power1_average"), micro);

    const AmdgpuMetrics now = metrics();
    if (const auto bits = now.throttle_bits) {
      sample.throttles = {{Throttle::power_cap, (*bits & power_and_current_bits) != 0},
                          {Throttle::thermal, (*bits & temperature_bits) != 0},
                          {Throttle::hardware_slowdown, (*bits & hot_signal_bits) != 0}};
    }
    const auto before = std::exchange(residency_, now.residency);
    if (before && now.residency) add_shares(*before, *now.residency, sample);
  }

  void count(Counts& counts) override {
    for (const auto& [block, path] : blocks_) {
      const std::string lines = read_system_file(path);
      const auto corrected = value_of(lines, "ce:");
      const auto uncorrected = value_of(lines, "ue:");
      // A deferred error is one that could not be corrected, in data that has not yet been used.
      const auto deferred = value_of(lines, "de:");
      if (block == "umc") {
        counts.set(Counter::ecc_corrected, "", corrected);
        counts.set(Counter::ecc_uncorrected, "", uncorrected);
        counts.set(Counter::ecc_uncorrected, "deferred", deferred);
      } else if (block == "xgmi_wafl") {
        counts.set(Counter::xgmi_errors, "corrected", corrected);
        counts.set(Counter::xgmi_errors, "uncorrected", uncorrected);
      } else {
        counts.set(Counter::ras_corrected, block, corrected);
        counts.set(Counter::ras_uncorrected, block, uncorrected);
      }
    }
    if (const auto pages = bad_pages()) counts.set(Counter::remapped_rows, "pages", pages->size());
    const auto replays = metrics().pcie_replays;
    counts.set(Counter::pcie_replays, "",
               replays ? replays : read_whole(folder_ + "pcie_replay_count"));
  }

 private:
  using Residency = AmdgpuMetrics::Residency;

  std::string text(const char* file) const { return read_system_file(folder_ + file); }

  std::optional<std::uint64_t> sensor(const char* file) const {
    return hwmon_.empty() ? std::nullopt : read_whole(hwmon_ + file);
  }

  AmdgpuMetrics metrics() const {
    return parse_amdgpu_metrics(read_bytes(folder_ + "gpu_metrics").value_or(""));
  }

  /// A letter for each: R if it has been retired, P if that is pending, F if it failed.
  std::optional<std::string> bad_pages() const {
    const std::optional<std::string> list = read_bytes(folder_ + "ras/gpu_vram_bad_pages");
    if (!list) return std::nullopt;
    std::string states;
    for (const std::string& line : split(trim(*list), '\n')) {
      const std::vector<std::string> columns = split(line, ':');
      if (columns.size() != 3 || columns[2].size() != 1) return std::nullopt;
      states += columns[2];
    }
    return states;
  }

  void describe_memory(Facts& facts) const {
    constexpr std::string_view heading = "feature mask: 0x";
    const std::string features = text("ras/features");
    if (features.starts_with(heading)) {
      const std::string first_line = features.substr(0, features.find('\n'));
      if (const auto mask = parse_whole(first_line.substr(heading.size()), 16)) {
        facts.set("gpu", "ecc", (*mask & 1U) != 0 ? "on" : "off");  // the memory controller's bit
      }
    }
    if (const auto memory = blocks_.find("umc"); memory != blocks_.end()) {
      facts.set("gpu", "uncorrected_errors", value_of(read_system_file(memory->second), "ue:"));
    }
    if (const auto pages = bad_pages()) {
      facts.set("gpu", "retired_pages", pages->size());
      facts.set("gpu", "remap_pending", std::ranges::count(*pages, 'P') > 0 ? "yes" : "no");
      facts.set("gpu", "remap_failed", std::ranges::count(*pages, 'F') > 0 ? "yes" : "no");
    }
  }

  static void add_shares(const Residency& before, const Residency& now, Sample& sample) {
    if (now.passes <= before.passes) return;
    const auto share = [&](std::uint64_t Residency::* limit) {
      const std::uint64_t held = now.*limit - std::min(before.*limit, now.*limit);
      const std::uint64_t passes = now.passes - before.passes;
      return static_cast<double>(std::min(held, passes)) / static_cast<double>(passes);
    };
    sample.throttles = {{Throttle::power_cap, share(&Residency::power)},
                        {Throttle::thermal, std::max({share(&Residency::socket_heat),
                                                      share(&Residency::regulator_heat),
                                                      share(&Residency::memory_heat)})},
                        {Throttle::hardware_slowdown, share(&Residency::processor_hot)}};
  }

  std::string folder_;
  std::map<std::string, std::string> blocks_;
  std::string hwmon_;
  std::string die_sensor_;
  std::string memory_sensor_;
  std::optional<Residency> residency_;
};

}  // namespace

std::unique_ptr<Source> open_amdgpu(const Subject& subject) {
  if (subject.pci.empty() || read_system_file(subject.pci + "/vendor") != "0x1002") return nullptr;
  return std::make_unique<AmdGpu>(subject.pci);
}

}  // namespace shakedown::telemetry
