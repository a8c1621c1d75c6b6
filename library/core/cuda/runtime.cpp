#include "library/core/cuda/runtime.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>
#include <stdexcept>

namespace kmbench::cuda {

void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  // CUDA would report it again after this thread's next launch.
  cudaGetLastError();
  throw std::runtime_error(fmt::format("CUDA: {}: {}", what, cudaGetErrorString(status)));
}

cudaDeviceProp properties_of(int ordinal) {
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, ordinal), "reading the GPU's properties");
  return card;
}

int select_card(int ordinal) noexcept {
  int before = ordinal;
  cudaGetDevice(&before);
  if (before != ordinal) cudaSetDevice(ordinal);
  return before;
}

void allow_shared_bytes(const void* kernel, std::size_t bytes) {
  static std::mutex mutex;
  static std::map<std::pair<int, const void*>, std::size_t> allowed;
  int card = 0;
  check(cudaGetDevice(&card), "asking for the current GPU");
  const std::scoped_lock lock(mutex);
  std::size_t& known = allowed[{card, kernel}];
  if (known >= bytes) return;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes)),
        "reserving shared memory");
  known = bytes;
}

Pinned allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes), "allocating pinned memory");
  return Pinned(static_cast<std::byte*>(memory));
}

Stream make_stream(unsigned flags) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, flags), "creating a stream");
  return Stream(stream);
}

Event make_event(bool timed) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming), "creating an event");
  return Event(event);
}

}  // namespace kmbench::cuda
