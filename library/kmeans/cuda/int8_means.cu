// The end of an `int8` round: the centres' new places, and how far they moved.
#include "library/core/cuda/launch.cuh"
#include "library/core/mean.hpp"
#include "library/kmeans/cuda/int8_pass.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 128;

/// A block for each centre.
__global__ __launch_bounds__(threads) void means_kernel(const __grid_constant__ Int8Pass pass,
                                                        const __grid_constant__ Int8Means sums) {
  __shared__ double2 warps[threads / 32];
  wait_for_earlier_kernels();
  const std::size_t j = blockIdx.x;
  if (sums.touched[j] == 0) {
    if (threadIdx.x == 0) pass.moves[j] = 0;
    return;
  }
  const std::size_t d = pass.frame.rows.d;
  const auto* limbs = reinterpret_cast<const std::int64_t*>(sums.totals + j * sums.shape.stride());
  const auto members = static_cast<std::size_t>(limbs[sums.shape.mass_at()]);
  double squares = 0;
  bool moved = false;
  double greatest = 0;
  for (std::size_t c = threadIdx.x; c < d; c += threads) {
    double& value = pass.centres[j * d + c];
    const double old = value;
    if (sums.given != nullptr) {
      value = sums.given[j * d + c];
    } else {
      move_to_mean(value, round_limbs(limbs + c, d, sums.shape.format, sums.bases[c]), members, sums.integer_centroids);
    }
    moved |= value != old;
    greatest = fmax(greatest, fabs(value * pass.frame.scale));
    const double step = (value - old) * pass.frame.scale;
    squares += step * step;
  }
  for (unsigned apart = 1; apart < 32; apart *= 2) {
    squares += __shfl_xor_sync(all_lanes, squares, apart);
    greatest = fmax(greatest, __shfl_xor_sync(all_lanes, greatest, apart));
  }
  if (lane() == 0) warps[threadIdx.x / 32] = {squares, greatest};
  moved = __syncthreads_or(moved);
  if (threadIdx.x != 0) return;
  squares = 0;
  for (const double2 warp : warps) {
    squares += warp.x;
    greatest = fmax(greatest, warp.y);
  }
  pass.moves[j] = greatest > int8::farthest_centre ? INFINITY : int8::move_of(squares, moved);
  sums.touched[j] = 0;
}

}  // namespace

void queue_means(Gpu& gpu, const Int8Pass& pass, const Int8Means& sums) {
  launch_early(gpu, means_kernel, pass.k, threads, 0, pass, sums);
}

}  // namespace kmbench::engine::gpu
