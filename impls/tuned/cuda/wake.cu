// A point sleeps, unread, until the centres have moved far enough to use up its slack (Hamerly, 2010).
#include "impls/tuned/cuda/launch.cuh"
#include "impls/tuned/cuda/pass.hpp"

namespace kmbench::tuned::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned each = 4;

__global__ void wake_kernel(const __grid_constant__ Pass pass) {
  __shared__ unsigned count;
  __shared__ unsigned start;
  wait_for_earlier_kernels();
  if (pass.progress->converged != 0) return;
  const std::size_t first = (cuda::thread_index() - lane()) * each + lane();
  bool wakes[each];
  for (unsigned p = 0; p < each; ++p) {
    const std::size_t row = min(first + 32 * p, pass.points.n - 1);
    wakes[p] = pass.wake_at[row] <= pass.wear[cuda::get_label(pass.labels, row)] && row == first + 32 * p;
  }
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  unsigned places[each];
  for (unsigned p = 0; p < each; ++p) places[p] = append(&count, wakes[p]);
  __syncthreads();
  if (threadIdx.x == 0) start = atomicAdd(&pass.progress->awake, count);
  __syncthreads();
  for (unsigned p = 0; p < each; ++p) {
    if (wakes[p]) pass.awake[start + places[p]] = static_cast<unsigned>(first) + 32 * p;
  }
}

}  // namespace

void queue_wake(const Pass& pass) {
  launch_early(wake_kernel, cuda::blocks_for(pass.points.n, threads * each), threads, 0, pass);
}

}  // namespace kmbench::tuned::gpu
