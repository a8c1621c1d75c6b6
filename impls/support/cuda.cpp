#include "impls/support/cuda.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "impls/support/ceilings.hpp"
#include "impls/support/cuda_card.hpp"
#include "impls/support/cuda_support.hpp"

namespace kmbench {
namespace {

int& ordinal() {
  static int chosen = 0;
  return chosen;
}

std::string why_no_card(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "no NVIDIA driver found; run on a machine with an NVIDIA GPU and its driver";
  if (status == cudaErrorInsufficientDriver) {
    return fmt::format("the NVIDIA driver supports CUDA {}, and this build needs {}; update the driver", driver / 1000,
                       CUDART_VERSION / 1000);
  }
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES"); status == cudaErrorNoDevice && visible != nullptr) {
    return fmt::format("CUDA_VISIBLE_DEVICES=\"{}\" leaves no GPU visible; unset it, or name a card", visible);
  }
  return fmt::format("no usable GPU ({}); check nvidia-smi", cudaGetErrorString(status));
}

CudaCard find_card() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess || count == 0) {
    return {.unavailable = why_no_card(status == cudaSuccess ? cudaErrorNoDevice : status)};
  }
  const cudaDeviceProp& card = cuda::properties();
  std::array<char, 32> bus{};
  cuda::check(cudaDeviceGetPCIBusId(bus.data(), bus.size(), ordinal()), "reading the GPU's address");
  int driver = 0;
  cuda::check(cudaDriverGetVersion(&driver), "reading the driver's version");
  const CudaBuild build{{KMBENCH_MACHINE_CODE}, {KMBENCH_PTX}, CUDART_VERSION};
  return {static_cast<const char*>(card.name), bus.data(),
          why_unsupported(build, card.major * 10 + card.minor, driver)};
}

bool& has_context() {
  static bool made = false;
  return made;
}

/// Null on a card without stream-ordered allocation.
cudaMemPool_t memory_pool() {
  has_context() = true;
  static cudaMemPool_t pool = [] {
    cudaMemPool_t made = nullptr;
    if (cuda::properties().memoryPoolsSupported == 0) return made;
    cuda::check(cudaDeviceGetDefaultMemPool(&made, ordinal()), "opening the GPU's memory pool");
    std::uint64_t keep_all = UINT64_MAX;
    cuda::check(cudaMemPoolSetAttribute(made, cudaMemPoolAttrReleaseThreshold, &keep_all), "sizing the memory pool");
    return made;
  }();
  return pool;
}

class CudaDevice final : public Device {
 public:
  DeviceStatus status() override { return {Hardware::gpu, cuda_card().model, cuda_card().unavailable}; }

  std::size_t free_bytes() override {
    has_context() = true;
    std::size_t free = 0;
    std::size_t total = 0;
    cuda::check(cudaMemGetInfo(&free, &total), "asking for free GPU memory");
    return free;
  }

  std::size_t peak_bytes() override {
    std::uint64_t peak = 0;
    if (memory_pool() != nullptr)
      cuda::check(cudaMemPoolGetAttribute(memory_pool(), cudaMemPoolAttrUsedMemHigh, &peak),
                  "asking about the memory pool");
    return peak;
  }

  std::map<std::string, double> ceilings(std::size_t bytes, int /*threads*/) override { return gpu_ceilings(bytes); }

  void rest() override {
    cuda::synchronize();
    cuda::empty_pool();
    cpu_device().rest();
  }
};

}  // namespace

const CudaCard& cuda_card() {
  static const CudaCard card = find_card();
  return card;
}

void choose_cuda_card(int place) {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) return;
  ordinal() = place % count;
  if (ordinal() != 0) cuda::check(cudaSetDevice(ordinal()), "choosing a GPU");
}

Device& cuda_card_device() { return cuda::device(); }

bool cuda_in_use() { return has_context(); }

namespace cuda {

void check(cudaError_t status, const char* what) {
  if (status != cudaSuccess) throw std::runtime_error(fmt::format("CUDA: {}: {}", what, cudaGetErrorString(status)));
}

Device& device() {
  static CudaDevice card;
  return card;
}

const cudaDeviceProp& properties() {
  static const cudaDeviceProp card = [] {
    cudaDeviceProp read{};
    check(cudaGetDeviceProperties(&read, ordinal()), "reading the GPU's properties");
    return read;
  }();
  return card;
}

void* allocate(std::size_t bytes) {
  void* memory = nullptr;
  bytes = std::max<std::size_t>(bytes, 1);
  check(memory_pool() != nullptr ? cudaMallocAsync(&memory, bytes, nullptr) : cudaMalloc(&memory, bytes),
        "allocating GPU memory");
  return memory;
}

// Destructors call these two, so they cannot throw. An error here is sticky, and the next checked call reports it.
void empty_pool() {
  cudaStreamSynchronize(nullptr);
  if (memory_pool() == nullptr) return;
  cudaMemPoolTrimTo(memory_pool(), 0);
  std::uint64_t none = 0;
  cudaMemPoolSetAttribute(memory_pool(), cudaMemPoolAttrUsedMemHigh, &none);
}

void Release::operator()(void* memory) const {
  if (memory_pool() != nullptr) {
    cudaFreeAsync(memory, nullptr);
  } else {
    cudaFree(memory);
  }
}

Pinned allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes), "allocating pinned memory");
  return Pinned(static_cast<std::byte*>(memory));
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "creating a stream");
  return Stream(stream);
}

Event make_event(bool timed) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming), "creating an event");
  return Event(event);
}

}  // namespace cuda
}  // namespace kmbench
