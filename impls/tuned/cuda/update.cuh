// The end of a round: means from the integer sums, the centres' tables, and the stop test.
#pragma once

#include "impls/tuned/cuda/launch.cuh"
#include "impls/tuned/cuda/pass.hpp"

namespace kmbench::tuned::gpu {

/// The least power of two that covers the columns, up to a warp.
KMBENCH_HOST_DEVICE inline unsigned lanes_for(std::size_t columns) {
  unsigned lanes = 1;
  while (lanes < columns && lanes < 32) lanes *= 2;
  return lanes;
}

/// True in the one block that gets here last, which then sees all that the others wrote.
__device__ inline bool is_last_block(Progress* progress) {
  __threadfence();
  __syncthreads();
  const bool last = __syncthreads_or(threadIdx.x == 0 && atomicInc(&progress->ticket, gridDim.x - 1) == gridDim.x - 1);
  if (last) __threadfence();
  return last;
}

/// Moves centres to their means, a few lanes to each. `thread` of `threads` says which share is the caller's.
__device__ inline void update_centres(const Pass& pass, std::size_t thread, std::size_t threads) {
  const auto d = static_cast<unsigned>(pass.points.d);
  const unsigned lanes = lanes_for(d);
  for (std::size_t slot = thread; slot < std::size_t{pass.padded_k} * lanes; slot += threads) {
    const std::size_t j = slot / lanes;
    double norm = 0;
    double move = 0;
    for (unsigned c = slot % lanes; c < d && j < pass.k; c += lanes) {
      const auto* sums = reinterpret_cast<const std::int64_t*>(pass.sums + j * pass.stride);
      const double old = pass.centres[j * d + c];
      const double sum = round_limbs(sums + c, d, pass.format, static_cast<int>(pass.bases[c]));
      double value = old;
      if (move_to_mean(value, sum, sums[pass.stride - 1], pass.integer_centroids)) pass.progress->moved = 1;
      const float coordinate = to_frame(value, pass.scale, pass.offsets[c]);
      pass.centres[j * d + c] = value;
      pass.columns[std::size_t{c} * pass.k + j] = value;
      pass.scores[std::size_t{c + 1} * pass.padded_k + j] = -2 * coordinate;
      norm += static_cast<double>(coordinate) * coordinate;
      const double step = (value - old) * pass.scale;
      move += step * step;
    }
    for (unsigned apart = 1; apart < lanes; apart *= 2) {
      norm += __shfl_xor_sync(all_lanes, norm, apart);
      move += __shfl_xor_sync(all_lanes, move, apart);
    }
    if (slot % lanes != 0) continue;
    pass.scores[j] = j < pass.k ? static_cast<float>((1.0 - pass.bound.gamma) * norm) : INFINITY;
    if (pass.wear != nullptr) pass.moves[j] = __fsqrt_ru(__double2float_ru(move * (1 + 0x1p-20)));
  }
}

/// For one block, once every centre has moved. A point's own centre may have moved straight away from it, and the
/// farthest-moving other centre straight at it.
__device__ inline void close_round(const Pass& pass) {
  __syncthreads();
  if (threadIdx.x == 0) {
    ++pass.progress->rounds;
    pass.progress->converged = pass.progress->moved == 0 ? 1 : 0;
    pass.progress->moved = 0;
  }
  if (pass.wear == nullptr) return;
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
    pass.wear[j] = __fadd_ru(pass.wear[j], __fadd_ru(own, own == farthest ? runner_up : farthest));
  }
}

}  // namespace kmbench::tuned::gpu
