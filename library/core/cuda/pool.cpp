#include "library/core/cuda/pool.hpp"

#include <cstdint>

namespace kmbench::cuda {

Pool::Pool(int ordinal, const cudaDeviceProp& card) {
  if (card.memoryPoolsSupported == 0) return;
  cudaMemPoolProps wanted{};
  wanted.allocType = cudaMemAllocationTypePinned;
  wanted.location.type = cudaMemLocationTypeDevice;
  wanted.location.id = ordinal;
  cudaMemPool_t made = nullptr;
  check(cudaMemPoolCreate(&made, &wanted), "making a memory pool");
  pool_.reset(made);
  std::uint64_t keep_all = UINT64_MAX;
  check(cudaMemPoolSetAttribute(made, cudaMemPoolAttrReleaseThreshold, &keep_all), "sizing the memory pool");
}

void* Pool::allocate(std::size_t bytes, CudaStream stream) {
  void* memory = nullptr;
  check(pool_ ? cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream) : cudaMalloc(&memory, bytes),
        "allocating GPU memory");
  return memory;
}

// Destructors call these two, so they cannot throw. An error here is sticky, and the next checked call reports it.
void Pool::release(void* memory, std::size_t /*bytes*/, CudaStream stream) noexcept {
  if (pool_) {
    cudaFreeAsync(memory, stream);
  } else {
    cudaFree(memory);
  }
}

void Pool::trim() noexcept {
  if (!pool_) return;
  cudaMemPoolTrimTo(pool_.get(), 0);
  std::uint64_t none = 0;
  cudaMemPoolSetAttribute(pool_.get(), cudaMemPoolAttrUsedMemHigh, &none);
}

std::size_t Pool::attribute(cudaMemPoolAttr which) const {
  std::uint64_t bytes = 0;
  if (pool_) check(cudaMemPoolGetAttribute(pool_.get(), which, &bytes), "asking about the memory pool");
  return bytes;
}

}  // namespace kmbench::cuda
