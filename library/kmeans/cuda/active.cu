// Lists the active points. The others are skipped, unread, until the centres have drifted far enough to change their
// labels (Hamerly, 2010).
#include "library/core/cuda/launch.cuh"
#include "library/kmeans/cuda/pass.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned each = 4;

__global__ void active_kernel(const __grid_constant__ Pass pass) {
  __shared__ unsigned count;
  __shared__ unsigned start;
  wait_for_earlier_kernels();
  if (!pass.is_due(pass.state.progress)) return;
  const std::size_t first = (cuda::thread_index() - lane()) * each + lane();
  bool active[each];
  for (unsigned p = 0; p < each; ++p) {
    const std::size_t row = min(first + 32 * p, pass.points.n - 1);
    active[p] = pass.drift_limits[row] <= pass.drift[cuda::get_label(pass.labels, row)] && row == first + 32 * p;
  }
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  unsigned places[each];
  for (unsigned p = 0; p < each; ++p) places[p] = append(&count, active[p]);
  __syncthreads();
  if (threadIdx.x == 0) start = atomicAdd(&pass.lengths->active, count);
  __syncthreads();
  for (unsigned p = 0; p < each; ++p) {
    if (active[p]) pass.active[start + places[p]] = static_cast<unsigned>(first) + 32 * p;
  }
}

}  // namespace

void queue_active(Gpu& gpu, const Pass& pass) {
  launch_early(gpu, active_kernel, cuda::blocks_for(pass.points.n, threads * each), threads, 0, pass);
}

}  // namespace kmbench::engine::gpu
