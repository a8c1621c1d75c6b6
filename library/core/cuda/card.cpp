#include "library/core/cuda/card.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "architectures.hpp"
#include "kmbench/error.hpp"
#include "library/core/cuda/driver.hpp"
#include "library/core/cuda/gpu.hpp"
#include "library/core/cuda/support.hpp"

namespace kmbench::cuda {
namespace {

constexpr const char* forked =
    "CUDA failed to start, as it does in a fork of a process that has used it; spawn the process in place of forking";

/// A fork keeps the runtime's state, and loses the driver's.
bool runtime_is_inherited() {
  static const pid_t first_user = getpid();
  return getpid() != first_user;
}

std::string why_no_card(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "no NVIDIA driver found; run on a machine with an NVIDIA GPU and its driver";
  if (status == cudaErrorInsufficientDriver) {
    return fmt::format("the NVIDIA driver supports CUDA {}, and this build needs {}; update the driver", driver / 1000,
                       CUDART_VERSION / 1000);
  }
  if (status == cudaErrorInitializationError) return forked;
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES"); status == cudaErrorNoDevice && visible != nullptr) {
    return fmt::format("CUDA_VISIBLE_DEVICES=\"{}\" leaves no GPU visible; unset it, or name a card", visible);
  }
  return fmt::format("no usable GPU ({}); check nvidia-smi", cudaGetErrorString(status));
}

}  // namespace

int card_count() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

Card describe_card(int ordinal) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess || count == 0) {
    return {why_no_card(status == cudaSuccess ? cudaErrorNoDevice : status)};
  }
  if (runtime_is_inherited()) return {forked};
  if (ordinal < 0 || ordinal >= count)
    return {fmt::format("there is no GPU {}; choose from 0 to {}", ordinal, count - 1)};
  const cudaDeviceProp card = properties_of(ordinal);
  std::array<char, 32> bus{};
  check(cudaDeviceGetPCIBusId(bus.data(), bus.size(), ordinal), "reading the GPU's address");
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "reading the driver's version");
  const CudaBuild build{{KMBENCH_MACHINE_CODE}, {KMBENCH_PTX}, CUDART_VERSION};
  const int architecture = card.major * 10 + card.minor;
  return {why_unsupported(build, architecture, driver), static_cast<const char*>(card.name), bus.data(),
          code_for(build, architecture)};
}

std::vector<int> started_cards() {
  const auto device_of = driver_function<decltype(cuDeviceGet)>("cuDeviceGet");
  if (device_of == nullptr) return {};
  const auto state_of = driver_function<decltype(cuDevicePrimaryCtxGetState)>("cuDevicePrimaryCtxGetState");
  CUdevice device = 0;
  std::vector<int> started;
  // There are no devices until the driver is initialised.
  for (int ordinal = 0; state_of != nullptr && device_of(&device, ordinal) == CUDA_SUCCESS; ++ordinal) {
    unsigned flags = 0;
    int active = 0;
    if (state_of(device, &flags, &active) == CUDA_SUCCESS && active != 0) started.push_back(ordinal);
  }
  const auto current_of = driver_function<CUresult(CUdevice*)>("cuCtxGetDevice");
  if (current_of != nullptr && current_of(&device) == CUDA_SUCCESS)
    std::ranges::stable_partition(started, [&](int ordinal) { return ordinal == device; });
  return started;
}

std::size_t free_bytes(int ordinal) {
  const int before = select_card(ordinal);
  std::size_t free = 0;
  std::size_t total = 0;
  const cudaError_t status = cudaMemGetInfo(&free, &total);
  if (before != ordinal) select_card(before);
  check(status, "asking for free GPU memory");
  return free;
}

std::shared_ptr<engine::ContextState> make_context(const ContextOptions& options) {
  if (const Card card = describe_card(options.gpu); !card.unavailable.empty()) {
    throw InputError("CUDA cannot run here: " + card.unavailable);
  }
  return std::make_shared<Gpu>(options);
}

}  // namespace kmbench::cuda
