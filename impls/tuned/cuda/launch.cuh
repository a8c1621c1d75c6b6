// What the tuned kernels share about grids, warps and vector loads.
#pragma once

#include <algorithm>
#include <cstddef>

#include "impls/support/cuda.hpp"
#include "impls/support/device_arrays.cuh"

namespace kmbench::tuned::gpu {

inline constexpr unsigned all_lanes = 0xffffffff;

__device__ inline unsigned lane() { return threadIdx.x % 32; }
__device__ inline unsigned lanes_before(unsigned mask) { return __popc(mask & ((1U << lane()) - 1)); }

/// A block for each `per_block` items, but no more than `per_multiprocessor` to each multiprocessor.
inline unsigned grid_for(std::size_t items, std::size_t per_block, int per_multiprocessor) {
  const auto most = static_cast<unsigned>(cuda::properties().multiProcessorCount * per_multiprocessor);
  return std::clamp(cuda::blocks_for(items, per_block), 1U, most);
}

/// How many blocks of a kernel one multiprocessor holds. Also allows the kernel that much shared memory.
template <class Kernel>
int resident_blocks(Kernel kernel, int threads, std::size_t shared_bytes) {
  cuda::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(shared_bytes)),
              "reserving shared memory");
  int blocks = 0;
  cuda::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes), "sizing a grid");
  return std::max(blocks, 1);
}

/// Consecutive values, aligned so that they move in the widest loads and stores that their size allows.
template <class T, unsigned Count>
struct alignas(std::min<std::size_t>(16, (sizeof(T) * Count) & (~(sizeof(T) * Count) + 1))) Pack {
  T at[Count];
};

}  // namespace kmbench::tuned::gpu
