#pragma once

#include "kmbench/context.hpp"
#include "library/core/cuda/runtime.hpp"

namespace kmbench::cuda {

/// A memory pool of a context's own, which keeps what is released until it is trimmed or destroyed. On a card with no
/// stream-ordered allocation it keeps nothing.
class Pool final : public Allocator {
 public:
  Pool(int ordinal, const cudaDeviceProp& card);

  void* allocate(std::size_t bytes, CudaStream stream) override;
  void release(void* memory, std::size_t bytes, CudaStream stream) noexcept override;

  [[nodiscard]] std::size_t reserved_bytes() const { return attribute(cudaMemPoolAttrReservedMemCurrent); }
  [[nodiscard]] std::size_t idle_bytes() const { return reserved_bytes() - attribute(cudaMemPoolAttrUsedMemCurrent); }
  /// The most in use at once since it was last trimmed.
  [[nodiscard]] std::size_t peak_bytes() const { return attribute(cudaMemPoolAttrUsedMemHigh); }
  /// Once the stream is idle.
  void trim() noexcept;

 private:
  struct Destroy {
    void operator()(cudaMemPool_t pool) const { cudaMemPoolDestroy(pool); }
  };

  [[nodiscard]] std::size_t attribute(cudaMemPoolAttr which) const;

  std::unique_ptr<CUmemPoolHandle_st, Destroy> pool_;
};

}  // namespace kmbench::cuda
