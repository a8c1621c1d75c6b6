#include "library/core/cuda/runtime.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>
#include <stdexcept>

#include "library/core/cuda/driver.hpp"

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

// For a thread that has no context, cudaGetDevice names card 0, and going back to that with cudaSetDevice would start
// it. So the driver tells whether there is a context, and takes ours off a thread that had none.
int select_card(int ordinal) noexcept {
  // Callers have described their card, so the driver is loaded by now.
  static const auto get_context = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  static const auto set_context = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  int before = -1;
  CUcontext context = nullptr;
  if (get_context == nullptr || (get_context(&context) == CUDA_SUCCESS && context != nullptr)) cudaGetDevice(&before);
  if (before == ordinal) return before;
  if (ordinal >= 0) {
    cudaSetDevice(ordinal);
  } else if (set_context != nullptr) {
    set_context(nullptr);
  }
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
