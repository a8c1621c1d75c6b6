#include "bench/machine/gpu.hpp"

#include <dlfcn.h>

#include <array>

#include "impls/support/cuda_card.hpp"

namespace kmbench::bench {
namespace {

constexpr int success = 0;
constexpr int insufficient_size = 7;
constexpr int not_found = 13;

/// Calls an NVML function by name. The arguments' types must be exactly the function's.
template <class... Arguments>
int nvml(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) : not_found;
}

/// Null when there is none. Found by its bus address, since NVML ignores CUDA_VISIBLE_DEVICES.
void* card() {
  static void* const handle = [] {
    void* found = nullptr;
    if (cuda_card().pci_bus_id.empty() || nvml("nvmlInit_v2") != success) return found;
    return nvml("nvmlDeviceGetHandleByPciBusId_v2", cuda_card().pci_bus_id.c_str(), &found) == success ? found
                                                                                                       : nullptr;
  }();
  return handle;
}

/// One of NVML's counters of nanoseconds, if the card and the driver have it.
std::optional<double> counted_seconds(unsigned field) {
  struct {  // as nvmlFieldValue_t
    unsigned field = 0;
    unsigned scope = 0;
    long long timestamp = 0;
    long long latency = 0;
    int type = 0;
    int status = success;
    unsigned long long nanoseconds = 0;
  } value{field};
  if (card() == nullptr || nvml("nvmlDeviceGetFieldValues", card(), 1, static_cast<void*>(&value)) != success ||
      value.status != success) {
    return std::nullopt;
  }
  return static_cast<double>(value.nanoseconds) / 1e9;
}

}  // namespace

ThrottledTime ThrottledTime::so_far() {
  constexpr unsigned power_policy = 74;    // NVML_FI_DEV_PERF_POLICY_POWER
  constexpr unsigned thermal_policy = 75;  // NVML_FI_DEV_PERF_POLICY_THERMAL
  constexpr unsigned thermal_slowdown =
      269;  // NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN, in newer drivers only
  std::optional<double> heat = counted_seconds(thermal_policy);
  if (!heat) heat = counted_seconds(thermal_slowdown);
  return {counted_seconds(power_policy).value_or(0), heat.value_or(0)};
}

ThrottledTime& ThrottledTime::operator+=(const ThrottledTime& more) {
  power += more.power;
  heat += more.heat;
  return *this;
}

Strings ThrottledTime::reasons(double seconds) const {
  constexpr double least_share = 0.1;
  Strings found;
  if (power > least_share * seconds) found.emplace_back("power cap");
  if (heat > least_share * seconds) found.emplace_back("heat");
  return found;
}

void GpuState::merge(const GpuState& other) {
  sm_mhz = std::min(sm_mhz, other.sm_mhz);
  memory_mhz = std::min(memory_mhz, other.memory_mhz);
  for (const std::string& reason : other.throttling) add_once(throttling, reason);
  other_processes = std::max(other_processes, other.other_processes);
}

Strings throttle_reasons(unsigned long long mask) {
  Strings reasons;
  if ((mask & 0x08) != 0) reasons.emplace_back("hardware slowdown");
  if ((mask & 0x80) != 0) reasons.emplace_back("power brake");
  return reasons;
}

std::optional<GpuState> gpu_state(std::size_t workers) {
  if (card() == nullptr) return std::nullopt;
  constexpr int sm_clock = 1;
  constexpr int memory_clock = 2;
  GpuState state;
  nvml("nvmlDeviceGetClockInfo", card(), sm_clock, &state.sm_mhz);
  nvml("nvmlDeviceGetClockInfo", card(), memory_clock, &state.memory_mhz);
  unsigned long long mask = 0;
  if (nvml("nvmlDeviceGetCurrentClocksEventReasons", card(), &mask) != success) {
    nvml("nvmlDeviceGetCurrentClocksThrottleReasons", card(), &mask);
  }
  state.throttling = throttle_reasons(mask);
  unsigned count = 0;
  if (nvml("nvmlDeviceGetComputeRunningProcesses_v3", card(), &count, static_cast<void*>(nullptr)) ==
      insufficient_size) {
    const std::size_t own = workers + (cuda::started_cards().empty() ? 0 : 1);
    state.other_processes = count > own ? count - own : 0;
  }
  return state;
}

std::string gpu_driver() {
  std::array<char, 80> version{};
  if (card() != nullptr) nvml("nvmlSystemGetDriverVersion", version.data(), static_cast<unsigned>(version.size()));
  return version.data();
}

}  // namespace kmbench::bench
