// CUDA for the registered implementations. Work goes to the default stream of `cuda_card()`.
#pragma once

#include "kmbench/solver.hpp"
#include "library/core/cuda/gpu.hpp"

namespace kmbench::cuda {

Device& device();

/// The context that they all share. Its pool keeps what is released until the device rests, or `empty_pool`.
Gpu& shared_gpu();

inline const cudaDeviceProp& properties() { return shared_gpu().properties(); }
inline void synchronize() { shared_gpu().synchronize(); }
inline void empty_pool() { shared_gpu().trim_pool(0); }

/// An array in that context, with plain copies of the whole from and to ordinary host memory.
template <class T>
class Buffer : public Array<T> {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) : Array<T>(shared_gpu(), size) {}
  explicit Buffer(std::span<const T> host) : Buffer(host.size()) { upload(host.data()); }

  void upload(const void* host) {
    check(cudaMemcpy(this->get(), host, this->bytes(), cudaMemcpyHostToDevice), "copy to the GPU");
  }
  void download(void* host) const {
    check(cudaMemcpy(host, this->get(), this->bytes(), cudaMemcpyDeviceToHost), "copy from the GPU");
  }
};

}  // namespace kmbench::cuda
