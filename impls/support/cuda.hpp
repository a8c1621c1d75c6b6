// CUDA's status checks and resources. Work goes to the default stream of `cuda_card()`.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <span>

#include "kmbench/solver.hpp"

namespace kmbench::cuda {

/// Throws std::runtime_error, naming `what`, unless the call succeeded.
void check(cudaError_t status, const char* what);
inline void check_launch(const char* kernel) { check(cudaGetLastError(), kernel); }
inline void synchronize() { check(cudaStreamSynchronize(nullptr), "waiting for the GPU"); }

Device& device();
const cudaDeviceProp& properties();

/// Blocks enough to give `items` one thread each.
constexpr unsigned blocks_for(std::size_t items, std::size_t threads) {
  return static_cast<unsigned>((items + threads - 1) / threads);
}

/// From a pool that lasts until the device rests, or `empty_pool`.
void* allocate(std::size_t bytes);
void empty_pool();
struct Release {
  void operator()(void* memory) const;
};

/// An array in device memory, uninitialised.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) : memory_(static_cast<T*>(allocate(size * sizeof(T)))), size_(size) {}
  explicit Buffer(std::span<const T> host) : Buffer(host.size()) { upload(host.data()); }

  [[nodiscard]] T* get() const { return memory_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  void zero() { check(cudaMemsetAsync(get(), 0, bytes()), "clearing GPU memory"); }
  /// Plain copies of the whole array, from and to ordinary host memory.
  void upload(const void* host) { check(cudaMemcpy(get(), host, bytes(), cudaMemcpyHostToDevice), "copy to the GPU"); }
  void download(void* host) const {
    check(cudaMemcpy(host, get(), bytes(), cudaMemcpyDeviceToHost), "copy from the GPU");
  }

 private:
  std::unique_ptr<T, Release> memory_;
  std::size_t size_ = 0;
};

/// Makes a CUB call twice, as CUB asks: once to size its workspace, and once to do the work.
template <class Call>
void with_workspace(const char* what, const Call& call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes), what);
  const Buffer<std::byte> workspace(bytes);
  check(call(workspace.get(), bytes), what);
}

/// Page-locked host memory, which kernels can also address directly.
struct ReleasePinned {
  void operator()(std::byte* memory) const { cudaFreeHost(memory); }
};
using Pinned = std::unique_ptr<std::byte, ReleasePinned>;
Pinned allocate_pinned(std::size_t bytes);

/// It waits for the default stream, and the default stream for it.
struct DestroyStream {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
};
using Stream = std::unique_ptr<CUstream_st, DestroyStream>;
Stream make_stream();

struct DestroyEvent {
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
};
using Event = std::unique_ptr<CUevent_st, DestroyEvent>;
Event make_event();

}  // namespace kmbench::cuda
