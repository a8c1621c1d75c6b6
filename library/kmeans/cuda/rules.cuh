// What a kernel needs to end a round by rules.hpp.
#pragma once

#include "library/core/cuda/launch.cuh"
#include "library/kmeans/job.hpp"

namespace kmbench::engine::gpu {

/// Neighbouring lanes that share a centre's columns, for `Rules::move`.
struct Lanes {
  unsigned count;  ///< a power of two

  [[nodiscard]] __device__ unsigned own() const { return lane() & (count - 1); }
  [[nodiscard]] __device__ unsigned mask() const { return all_lanes >> (32 - count) << (lane() - own()); }

  template <class Term>
  [[nodiscard]] __device__ double sum(std::size_t d, bool in_order, const Term& term) const {
    double total = 0;
    for (std::size_t first = 0; first < d; first += count) {
      const double value = first + own() < d ? term(first + own()) : 0;
      if (!in_order) total += value;
      for (unsigned from = 0; in_order && from < count; ++from) total += __shfl_sync(mask(), value, from, count);
    }
    for (unsigned apart = 1; !in_order && apart < count; apart *= 2) total += __shfl_xor_sync(mask(), total, apart);
    return total;
  }

  [[nodiscard]] __device__ bool any(bool yes) const { return __any_sync(mask(), yes) != 0; }
};

/// For a whole block, which must see every centre's move. Afterwards it sees the progress.
__device__ inline void close_round(const Rules& rules, Progress& progress, const double* moves, std::size_t k,
                                   bool none_to_take = false) {
  if (threadIdx.x < 32) {
    bool moved = false;
    double movement = 0;
#pragma unroll 8
    for (std::size_t j = lane(); j < k; j += 32) {
      moved |= has_moved(moves[j]);
      movement += moves[j];
    }
    for (unsigned apart = 1; rules.least_movement >= 0 && apart < 32; apart *= 2)
      movement += __shfl_xor_sync(all_lanes, movement, apart);
    moved = __any_sync(all_lanes, moved) != 0;
    if (lane() == 0) rules.close(progress, {moves, k, moved, movement, none_to_take});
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
