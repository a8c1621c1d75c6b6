// The end of a round: means from the integer sums, the centres' tables, and the stop test.
#include "library/core/cuda/launch.cuh"
#include "library/core/mean.hpp"
#include "library/distance/cuda/packing.cuh"
#include "library/kmeans/cuda/pass.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;

/// True in the one block that gets here last, which then sees all that the others wrote.
__device__ bool is_last_block(Progress* progress) {
  __threadfence();
  __syncthreads();
  const bool last = __syncthreads_or(threadIdx.x == 0 && atomicInc(&progress->ticket, gridDim.x - 1) == gridDim.x - 1);
  if (last) __threadfence();
  return last;
}

/// Moves centres to their means, a few lanes to each.
__device__ void update_centres(const Pass& pass) {
  const auto d = static_cast<unsigned>(pass.points.d);
  const unsigned lanes = lanes_for(d);
  for (std::size_t slot = cuda::thread_index(); slot < std::size_t{pass.padded_k} * lanes;
       slot += cuda::thread_count()) {
    const std::size_t j = slot / lanes;
    double norm = 0;
    double move = 0;
    for (unsigned c = slot % lanes; c < d && j < pass.k; c += lanes) {
      const auto* sums = reinterpret_cast<const std::int64_t*>(pass.totals + j * pass.stride);
      const unsigned kept = pass.slots[c];
      const double offset = pass.offsets[c];
      const double old = pass.centres[j * d + c];
      double value = pass.given != nullptr ? pass.given[j * d + c] : old;
      if (pass.given == nullptr) {
        move_to_mean(value, round_limbs(sums + c, d, pass.shape.format, static_cast<int>(pass.bases[c])),
                     sums[pass.stride - 1], pass.integer_centroids);
      }
      if (value != old) pass.progress->moved = 1;
      pass.centres[j * d + c] = value;
      pass.columns[std::size_t{c} * pass.k + j] = value;
      const double step = (value - old) * pass.scale;
      move += step * step;
      if (kept != pass.width) norm += pack_coordinate(pass, j, kept, to_frame(value, pass.scale, offset));
    }
    for (unsigned apart = 1; apart < lanes; apart *= 2) {
      norm += __shfl_xor_sync(all_lanes, norm, apart);
      move += __shfl_xor_sync(all_lanes, move, apart);
    }
    if (slot % lanes != 0) continue;
    pass.scores[j] = j < pass.k ? pass.bound.constant(norm) : INFINITY;
    pass.moves[j] = __fsqrt_ru(__double2float_ru(move * (1 + 0x1p-20)));
  }
}

/// For one block, once every centre has moved. A point's own centre may have moved straight away from it, and the
/// farthest-moving other centre straight at it.
__device__ void close_round(const Pass& pass) {
  __syncthreads();
  if (threadIdx.x == 0) {
    ++pass.progress->rounds;
    pass.progress->converged = pass.progress->moved == 0 ? 1 : 0;
    pass.progress->moved = 0;
    pass.progress->active = 0;
    pass.progress->changes = 0;
  }
  float farthest = 0;
  float runner_up = 0;
  const auto enter = [&](float move, float lesser) {
    runner_up = fmaxf(fmaxf(runner_up, lesser), fminf(farthest, move));
    farthest = fmaxf(farthest, move);
  };
  for (unsigned j = lane(); j < pass.k; j += 32) enter(pass.moves[j], 0);
  for (unsigned apart = 1; apart < 32; apart *= 2) {
    enter(__shfl_xor_sync(all_lanes, farthest, apart), __shfl_xor_sync(all_lanes, runner_up, apart));
  }
  for (unsigned j = threadIdx.x; j < pass.k; j += blockDim.x) {
    const float own = pass.moves[j];
    pass.drift[j] = __fadd_ru(pass.drift[j], __fadd_ru(own, own == farthest ? runner_up : farthest));
  }
}

__global__ void update_kernel(const __grid_constant__ Pass pass, bool closes) {
  wait_for_earlier_kernels();
  if (pass.progress->converged != 0) return;
  update_centres(pass);
  if (closes && is_last_block(pass.progress)) close_round(pass);
}

}  // namespace

void queue_update(Gpu& gpu, const Pass& pass, bool closes) {
  launch_early(gpu, update_kernel, grid_for(gpu, std::size_t{pass.padded_k} * lanes_for(pass.points.d), threads, 4),
               threads, 0, pass, closes);
}

}  // namespace kmbench::engine::gpu
