// What the engine's kernels share about grids, warps and vector loads.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

#include "library/core/cuda/device_arrays.cuh"
#include "library/core/cuda/gpu.hpp"
#include "library/core/host_device.hpp"

namespace kmbench::engine::gpu {

using cuda::Gpu;

inline constexpr unsigned all_lanes = 0xffffffff;

__device__ inline unsigned lane() { return threadIdx.x % 32; }
__device__ inline unsigned lanes_before(unsigned mask) { return __popc(mask & ((1U << lane()) - 1)); }

__device__ inline unsigned lowest_bit(unsigned bits) { return __ffs(static_cast<int>(bits)) - 1; }

/// Starts a line on its way to the L2 cache.
__device__ inline void prefetch(const void* line) { asm volatile("prefetch.global.L2 [%0];" ::"l"(line)); }

/// For a whole warp: lengthens a list by the lanes that join it, and returns each one's place.
__device__ inline unsigned append(unsigned* length, bool joins) {
  const unsigned joining = __ballot_sync(all_lanes, joins);
  const unsigned start = lane() == 0 && joining != 0 ? atomicAdd(length, __popc(joining)) : 0;
  return __shfl_sync(all_lanes, start, 0) + lanes_before(joining);
}

/// Shared memory adds 32 bits natively, and 64 only in a compare-and-swap loop.
__device__ inline void add_shared(unsigned long long* sum, unsigned long long value) {
  auto* halves = reinterpret_cast<unsigned*>(sum);
  __builtin_assume(__isShared(halves));
  const auto low = static_cast<unsigned>(value);
  const unsigned carry = low != 0 && atomicAdd(&halves[0], low) + low < low ? 1 : 0;
  if (const unsigned high = static_cast<unsigned>(value >> 32) + carry; high != 0) atomicAdd(&halves[1], high);
}

/// The same, and takes the value from another sum. The two wait for their carries together.
__device__ inline void move_shared(unsigned long long* to, unsigned long long* from, unsigned long long value) {
  auto* gaining = reinterpret_cast<unsigned*>(to);
  auto* losing = reinterpret_cast<unsigned*>(from);
  __builtin_assume(__isShared(gaining));
  __builtin_assume(__isShared(losing));
  const auto low = static_cast<unsigned>(value);
  const auto high = static_cast<unsigned>(value >> 32);
  const unsigned had = atomicAdd(&gaining[0], low);
  const unsigned held = atomicSub(&losing[0], low);
  if (const unsigned rest = high + (had + low < low ? 1 : 0); rest != 0) atomicAdd(&gaining[1], rest);
  if (const unsigned rest = high + (held < low ? 1 : 0); rest != 0) atomicSub(&losing[1], rest);
}

/// The least power of two that covers the columns, up to a warp.
KMBENCH_HOST_DEVICE inline unsigned lanes_for(std::size_t columns) {
  unsigned lanes = 1;
  while (lanes < columns && lanes < 32) lanes *= 2;
  return lanes;
}

/// A block for each `per_block` items, but no more than `per_multiprocessor` to each multiprocessor.
inline unsigned grid_for(const Gpu& gpu, std::size_t items, std::size_t per_block, int per_multiprocessor) {
  const auto most = static_cast<unsigned>(gpu.properties().multiProcessorCount * per_multiprocessor);
  return std::clamp(cuda::blocks_for(items, per_block), 1U, most);
}

/// A kernel must ask for more than 48 KB.
template <class Kernel>
void allow_shared(Kernel kernel, std::size_t shared_bytes) {
  cuda::allow_shared_bytes(reinterpret_cast<const void*>(kernel), shared_bytes);
}

/// How many blocks of a kernel one multiprocessor holds. Also allows the kernel that much shared memory.
template <class Kernel>
int resident_blocks(Kernel kernel, int threads, std::size_t shared_bytes) {
  allow_shared(kernel, shared_bytes);
  int blocks = 0;
  cuda::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes), "sizing a grid");
  return std::max(blocks, 1);
}

/// The first thing that a kernel queued by `launch_early` does. The kernel after it may then start to set up.
__device__ inline void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// From sm_90 on, lets the kernel start up while the one before it is still running.
template <class... Parameters, class... Arguments>
void launch_early(Gpu& gpu, void (*kernel)(Parameters...), dim3 blocks, unsigned threads, std::size_t shared_bytes,
                  const Arguments&... arguments) {
  const bool waits = gpu.launches_early(reinterpret_cast<const void*>(kernel));
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{blocks, threads, shared_bytes, gpu.stream(), &early, waits ? 1U : 0U};
  cuda::check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

/// For a whole block: true in the one that gets here last, which then sees all that the others wrote. The counter
/// starts at 0, and ends there.
__device__ inline bool is_last_block(unsigned* counter) {
  __threadfence();
  __syncthreads();
  const bool last = __syncthreads_or(threadIdx.x == 0 && atomicInc(counter, gridDim.x - 1) == gridDim.x - 1) != 0;
  if (last) __threadfence();
  return last;
}

/// Consecutive values, aligned so that they move in the widest loads and stores that their size allows.
template <class T, unsigned Count>
struct alignas(std::min<std::size_t>(16, (sizeof(T) * Count) & (~(sizeof(T) * Count) + 1))) Pack {
  T at[Count];
};

}  // namespace kmbench::engine::gpu
