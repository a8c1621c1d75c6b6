#include "library/core/cuda/launch.cuh"
#include "library/kmeans/exchange.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;

__global__ void exchange_kernel(const Changes changes, Changes::Step step, std::size_t count) {
  for (std::size_t at = cuda::thread_index(); at < count; at += cuda::thread_count()) changes.make(step, at);
}

}  // namespace

void queue_step(ContextState& context, const Changes& changes, Changes::Step step, std::size_t count) {
  Gpu& gpu = cuda::gpu_of(context);
  exchange_kernel<<<grid_for(gpu, count, threads, 8), threads, 0, gpu.stream()>>>(changes, step, count);
  cuda::check_launch("exchanging the sums");
}

}  // namespace kmbench::engine::gpu
