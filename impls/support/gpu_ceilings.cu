#include <cmath>

#include "impls/support/ceilings.hpp"
#include "impls/support/cuda.hpp"

namespace kmbench {
namespace {

/// The memory is all zero, which the compiler cannot know, so every load stays and the store never happens.
__global__ void read_kernel(uint4* values, std::size_t count) {
  unsigned all = 0;
#pragma unroll 4
  for (std::size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x) {
    const uint4 value = __ldg(values + at);
    all |= value.x | value.y | value.z | value.w;
  }
  if (all != 0) values->x = all;
}

void read_all(const cuda::Buffer<uint4>& values) {
  read_kernel<<<cuda::properties().multiProcessorCount * 4, 512>>>(values.get(), values.size());
}

}  // namespace

void evict_gpu_cache(std::size_t bytes) {
  cuda::Buffer<uint4> values(bytes / sizeof(uint4));
  values.zero();
  read_all(values);
  cuda::synchronize();
}

std::map<std::string, double> gpu_ceilings(std::size_t bytes) {
  cuda::Buffer<uint4> values(bytes / sizeof(uint4) + 1);
  values.zero();
  const cuda::Event start = cuda::make_event(true);
  const cuda::Event end = cuda::make_event(true);
  float least = INFINITY;
  for (int trial = 0; trial < 6; ++trial) {
    cuda::check(cudaEventRecord(start.get()), "timing a read");
    read_all(values);
    cuda::check(cudaEventRecord(end.get()), "timing a read");
    cuda::synchronize();
    float milliseconds = 0;
    cuda::check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "timing a read");
    least = fminf(least, milliseconds);
  }
  return {{"read_seconds", least / 1e3}};
}

}  // namespace kmbench
