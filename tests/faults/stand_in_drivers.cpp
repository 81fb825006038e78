// Stands in for NVML and ROCm SMI: name this library in SHAKEDOWN_NVML or SHAKEDOWN_ROCM_SMI. It
// shares no declaration with the code that calls it.
//
// Each folder of $SHAKEDOWN_STAND_IN is a GPU, and is named by its PCI address. Each file in that
// is one answer, and is read again at every call. A file that is absent is "not supported".
//
//     1410            always this
//     5 +2            5, and 2 more at each later call
//     0 +300000/s     rises with time
//     error 15        the call returns this status
//     hang            the call waits until the file says something else
//
// The files `init` and `open` can make the library, or one GPU, fail to open. `xids` is a list of
// numbers, each of which is delivered once; it may be empty.
#include <dirent.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <string>

namespace {

using Wide = unsigned long long;
using Gpu = const std::string*;  ///< its folder

constexpr int not_supported = 3;
constexpr int not_found = 6;
constexpr int timed_out = 10;

std::mutex mutex;

std::string root() {
  const char* folder = std::getenv("SHAKEDOWN_STAND_IN");
  return folder != nullptr ? folder : "";
}

Gpu gpu_at(const std::string& folder) {
  static auto* const folders = new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  return &*folders->insert(folder).first;
}

/// The calls so far that have taken something from this file.
Wide& calls(const std::string& path) {
  static auto* const counts = new std::map<std::string, Wide>;
  const std::scoped_lock lock(mutex);
  return (*counts)[path];
}

int read_line(const std::string& path, std::string& line) {
  while (true) {
    std::ifstream file(path);
    if (!file) return not_supported;
    line.clear();
    std::getline(file, line);
    if (line != "hang") return line.starts_with("error ") ? std::stoi(line.substr(6)) : 0;
    usleep(10'000);
  }
}

/// For a call that works unless a file says otherwise.
int fault_in(const std::string& path) {
  std::string line;
  const int status = read_line(path, line);
  return line.empty() ? 0 : status;
}

int text(const std::string& path, char* letters, unsigned length) {
  std::string line;
  const int status = read_line(path, line);
  if (status == 0) std::snprintf(letters, length, "%s", line.c_str());
  return status;
}

template <typename T>
int number(Gpu gpu, const std::string& name, T* value) {
  const std::string path = *gpu + "/" + name;
  std::string line;
  if (const int status = read_line(path, line)) return status;
  Wide start = 0;
  Wide step = 0;
  std::istringstream(line) >> start >> step;
  const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
  const Wide rise = line.ends_with("/s")
                        ? static_cast<Wide>(now.count() * static_cast<double>(step))
                        : step * calls(path)++;
  *value = static_cast<T>(start + rise);
  return 0;
}

int mode(Gpu gpu, const std::string& name, unsigned* now, unsigned* pending) {
  number(gpu, name, pending);
  return number(gpu, name, now);
}

std::string clock_name(unsigned type) {
  return type == 1 ? "clock" : type == 2 ? "memory_clock" : "other_clock";
}

struct FieldValue {
  std::uint32_t field;
  std::uint32_t scope;
  std::int64_t timestamp;
  std::int64_t latency;
  std::uint32_t type;
  std::int32_t status;
  Wide value;
};

struct EventSet {
  Gpu gpu = nullptr;
};

struct EventData {
  Gpu gpu;
  Wide type;
  Wide data;
  std::uint32_t gpu_instance;
  std::uint32_t compute_instance;
};

/// ROCm SMI numbers them in order.
std::set<std::string> addresses() {
  std::set<std::string> names;
  DIR* const folder = opendir(root().c_str());
  if (folder == nullptr) return names;
  while (const dirent* entry = readdir(folder)) {
    if (std::string_view(entry->d_name).find(':') != std::string::npos) names.insert(entry->d_name);
  }
  closedir(folder);
  return names;
}

std::string address_of(std::uint32_t index) {
  for (const std::string& address : addresses()) {
    if (index-- == 0) return address;
  }
  return "";
}

Gpu gpu_number(std::uint32_t index) { return gpu_at(root() + "/" + address_of(index)); }

}  // namespace

#define TEXT(call, file)                              \
  int call(Gpu gpu, char* letters, unsigned length) { \
    return text(*gpu + "/" file, letters, length);    \
  }
#define NUMBER(call, file) \
  int call(Gpu gpu, unsigned* value) { return number(gpu, file, value); }

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's
extern "C" {

int nvmlInit_v2() { return fault_in(root() + "/init"); }

int nvmlSystemGetDriverVersion(char* version, unsigned length) {
  return text(root() + "/driver_version", version, length);
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, Gpu* gpu) {
  if (!addresses().contains(address)) return not_found;
  *gpu = gpu_at(root() + "/" + address);
  return fault_in(**gpu + "/open");
}

TEXT(nvmlDeviceGetName, "model")
TEXT(nvmlDeviceGetUUID, "uuid")
TEXT(nvmlDeviceGetSerial, "serial")
TEXT(nvmlDeviceGetBoardPartNumber, "part_number")
TEXT(nvmlDeviceGetVbiosVersion, "vbios")
// nvmlDeviceGetInforomImageVersion is left out, to be a symbol that a library lacks. So is
// nvmlDeviceGetCurrentClocksEventReasons, as in older drivers.
NUMBER(nvmlDeviceGetModuleId, "module_id")
NUMBER(nvmlDeviceGetEnforcedPowerLimit, "power_limit")
NUMBER(nvmlDeviceGetPowerManagementDefaultLimit, "default_power_limit")
NUMBER(nvmlDeviceGetMaxPcieLinkGeneration, "pcie_max_generation")
NUMBER(nvmlDeviceGetMaxPcieLinkWidth, "pcie_max_width")
NUMBER(nvmlDeviceGetCurrPcieLinkGeneration, "pcie_generation")
NUMBER(nvmlDeviceGetCurrPcieLinkWidth, "pcie_width")
NUMBER(nvmlDeviceGetPcieReplayCounter, "pcie_replays")
NUMBER(nvmlDeviceGetPowerUsage, "power")

int nvmlDeviceGetComputeRunningProcesses_v3(Gpu gpu, unsigned* room, void* /*list*/) {
  constexpr int insufficient_size = 7;
  const unsigned given = *room;
  const int status = number(gpu, "processes", room);
  return status == 0 && *room > given ? insufficient_size : status;
}

int nvmlDeviceGetEccMode(Gpu gpu, unsigned* now, unsigned* pending) {
  return mode(gpu, "ecc", now, pending);
}

int nvmlDeviceGetMigMode(Gpu gpu, unsigned* now, unsigned* pending) {
  return mode(gpu, "mig", now, pending);
}

int nvmlDeviceGetClockInfo(Gpu gpu, unsigned type, unsigned* megahertz) {
  return number(gpu, clock_name(type), megahertz);
}

int nvmlDeviceGetMaxClockInfo(Gpu gpu, unsigned type, unsigned* megahertz) {
  return number(gpu, "max_" + clock_name(type), megahertz);
}

int nvmlDeviceGetTemperature(Gpu gpu, unsigned sensor, unsigned* degrees) {
  return sensor == 0 ? number(gpu, "temperature", degrees) : not_supported;
}

int nvmlDeviceGetTotalEnergyConsumption(Gpu gpu, Wide* millijoules) {
  return number(gpu, "energy", millijoules);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(Gpu gpu, Wide* reasons) {
  return number(gpu, "throttle_reasons", reasons);
}

int nvmlDeviceGetTotalEccErrors(Gpu gpu, unsigned type, unsigned epoch, Wide* errors) {
  const std::string kind = type == 0 ? "ecc_corrected" : "ecc_uncorrected";
  return number(gpu, epoch == 0 ? kind : "lifetime_" + kind, errors);
}

/// The first of the four files must be there.
int nvmlDeviceGetRemappedRows(Gpu gpu, unsigned* corrected, unsigned* uncorrected,
                              unsigned* pending, unsigned* failed) {
  *uncorrected = *pending = *failed = 0;
  number(gpu, "remapped_uncorrected", uncorrected);
  number(gpu, "remap_pending", pending);
  number(gpu, "remap_failed", failed);
  return number(gpu, "remapped_corrected", corrected);
}

int nvmlDeviceGetNvLinkState(Gpu gpu, unsigned link, unsigned* is_up) {
  return number(gpu, "nvlink_" + std::to_string(link), is_up);
}

int nvmlDeviceGetNvLinkErrorCounter(Gpu gpu, unsigned link, unsigned counter, Wide* errors) {
  return number(gpu, "nvlink_" + std::to_string(link) + "_counter_" + std::to_string(counter),
                errors);
}

/// `field_82`; or `field_161_3` for scope 3.
int nvmlDeviceGetFieldValues(Gpu gpu, int count, FieldValue* fields) {
  for (FieldValue* one = fields; one < fields + count; ++one) {
    const std::string scope = one->scope != 0 ? "_" + std::to_string(one->scope) : "";
    one->status = number(gpu, "field_" + std::to_string(one->field) + scope, &one->value);
    // A narrow value leaves the rest of its place undefined.
    const bool is_narrow = one->value >> 32U == 0;
    one->type = is_narrow ? 1 : 3;
    if (is_narrow) one->value |= 0xDEADULL << 32U;
  }
  return 0;
}

int nvmlEventSetCreate(EventSet** set) {
  *set = new EventSet;
  return 0;
}

int nvmlDeviceRegisterEvents(Gpu gpu, Wide types, EventSet* set) {
  if (types != 8 || !std::ifstream(*gpu + "/xids")) return not_supported;
  set->gpu = gpu;
  return 0;
}

int nvmlEventSetWait_v2(EventSet* set, EventData* event, unsigned /*milliseconds*/) {
  const std::string path = *set->gpu + "/xids";
  std::string line;
  if (const int status = read_line(path, line)) return status;
  std::istringstream numbers(line);
  Wide xid = 0;
  for (Wide i = 0; i <= calls(path); ++i) numbers >> xid;
  if (!numbers) return timed_out;
  ++calls(path);
  *event = {set->gpu, 8, xid, ~0U, ~0U};
  return 0;
}

int rsmi_init(std::uint64_t /*flags*/) { return fault_in(root() + "/init"); }

int rsmi_num_monitor_devices(std::uint32_t* count) {
  *count = static_cast<std::uint32_t>(addresses().size());
  return 0;
}

int rsmi_dev_pci_id_get(std::uint32_t index, std::uint64_t* id) {
  Wide domain = 0;
  Wide bus = 0;
  Wide device = 0;
  Wide function = 0;
  char separator = 0;
  std::istringstream(address_of(index)) >> std::hex >> domain >> separator >> bus >> separator >>
      device >> separator >> function;
  *id = domain << 32U | bus << 8U | device << 3U | function;
  return 0;
}

int rsmi_dev_energy_count_get(std::uint32_t index, std::uint64_t* ticks,
                              float* microjoules_per_tick, std::uint64_t* timestamp) {
  *microjoules_per_tick = 15.3F;
  *timestamp = 0;
  return number(gpu_number(index), "energy_ticks", ticks);
}

/// The file is that of the far end: 1 for PCIe, 2 for xGMI.
int rsmi_topo_get_link_type(std::uint32_t /*from*/, std::uint32_t to, std::uint64_t* hops,
                            unsigned* type) {
  *hops = 1;
  return number(gpu_number(to), "link_type", type);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
