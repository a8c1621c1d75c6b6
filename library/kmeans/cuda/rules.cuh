// What a kernel needs to end a round by rules.hpp.
#pragma once

#include "library/core/cuda/launch.cuh"
#include "library/kmeans/job.hpp"

namespace kmbench::engine::gpu {

/// For a whole block, which must see every centre's move. Afterwards it sees the progress.
template <bool Many = false>
__device__ void close_round(const Rules& rules, Progress& progress, const double* moves, std::size_t k,
                            bool none_to_take = false) {
  __shared__ double movements[Many ? 32 : 1];
  // For few centres one warp is quicker than a barrier.
  const unsigned threads = Many && k > 1024 ? blockDim.x : 32;
  if (threadIdx.x < threads) {
    bool moved = false;
    double movement = 0;
#pragma unroll 8
    for (std::size_t j = threadIdx.x; j < k; j += threads) {
      moved |= has_moved(moves[j]);
      movement += moves[j];
    }
    for (unsigned apart = 1; rules.least_movement >= 0 && apart < 32; apart *= 2)
      movement += __shfl_xor_sync(all_lanes, movement, apart);
    if (threads > 32 && lane() == 0) movements[threadIdx.x / 32] = movement;
    moved = (threads > 32 ? __syncthreads_or(moved) : __any_sync(all_lanes, moved)) != 0;
    for (unsigned warp = 1; warp < threads / 32; ++warp) movement += movements[warp];
    if (threadIdx.x == 0) rules.close(progress, {moves, k, moved, movement, none_to_take});
  }
  __syncthreads();
}

/// Shared memory takes no type that initialises itself.
template <class T>
union Shared {
  T value;
  __device__ Shared() {}
};

/// How a kernel that fuses rounds is to go through them.
struct FusedRounds {
  Rules rules;
  Step step;
  RoundState state;

  /// For a whole block: copies the progress to its shared memory. Returns false if there is nothing to do.
  __device__ bool begin(Progress& progress) const {
    if (!step.is_due(state.progress)) return false;
    if (threadIdx.x == 0) {
      progress = *state.progress;
      if (!step.summing) progress.next = Next::last_labels;
    }
    __syncthreads();
    return true;
  }

  /// For a whole block, once it has the sums of a round and has ended `made` before: whether the driver must end this.
  [[nodiscard]] __device__ bool is_left_open(int made, bool sees_empty_cluster) const {
    return made == step.closes || (rules.relocates && __syncthreads_or(sees_empty_cluster) != 0);
  }
};

}  // namespace kmbench::engine::gpu
