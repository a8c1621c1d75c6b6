// CUDA's status checks, and its resources as values.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>

namespace kmbench::cuda {

/// Throws std::runtime_error, naming `what`, unless the call succeeded.
void check(cudaError_t status, const char* what);
inline void check_launch(const char* kernel) { check(cudaGetLastError(), kernel); }

cudaDeviceProp properties_of(int ordinal);

/// Makes a card this thread's current one, and returns the one that was, where -1 is none. A later check sees failure.
int select_card(int ordinal) noexcept;

/// Blocks enough to give `items` one thread each.
constexpr unsigned blocks_for(std::size_t items, std::size_t threads) {
  return static_cast<unsigned>((items + threads - 1) / threads);
}

/// Lets a kernel have so much dynamic shared memory. The allowance belongs to the kernel and not to a context, so it
/// is only ever raised.
void allow_shared_bytes(const void* kernel, std::size_t bytes);

/// Page-locked host memory, which kernels can also address directly.
struct ReleasePinned {
  void operator()(std::byte* memory) const { cudaFreeHost(memory); }
};
using Pinned = std::unique_ptr<std::byte, ReleasePinned>;
Pinned allocate_pinned(std::size_t bytes);

/// By default it waits for the default stream, and the default stream for it.
struct DestroyStream {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
};
using Stream = std::unique_ptr<CUstream_st, DestroyStream>;
Stream make_stream(unsigned flags = cudaStreamDefault);

struct DestroyEvent {
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
};
using Event = std::unique_ptr<CUevent_st, DestroyEvent>;
Event make_event(bool timed = false);

}  // namespace kmbench::cuda
