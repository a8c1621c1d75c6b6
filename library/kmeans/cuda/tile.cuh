// A block's counting sort of one tile of items, in shared memory.
#pragma once

#include "library/core/cuda/launch.cuh"

namespace kmbench::engine::gpu {

inline constexpr unsigned bins_per_thread = 4;
using OwnBins = Pack<unsigned, bins_per_thread>;

/// The items from blockIdx.x * Each * blockDim.x on. A thread's own lie a block's width apart.
template <unsigned Each>
struct Tile {
  std::size_t first;
  unsigned size;

  __device__ explicit Tile(std::size_t n, std::size_t number = blockIdx.x)
      : first(number * Each * blockDim.x),
        size(static_cast<unsigned>(min(n - first, std::size_t{Each} * blockDim.x))) {}

  __device__ static unsigned slot(unsigned p) { return p * blockDim.x + threadIdx.x; }
  __device__ bool has(unsigned p) const { return slot(p) < size; }
  /// Beyond the end it repeats the last, so that loads need no branch.
  __device__ std::size_t item(unsigned p) const { return first + min(slot(p), size - 1); }
};

/// For a whole block, as are the next two. There are `bins_per_thread` bins for each of its threads.
__device__ inline void clear_bins(unsigned* bins) {
  reinterpret_cast<OwnBins*>(bins)[threadIdx.x] = {};
  __syncthreads();
}

/// Turns each bin's count into the total of those before it. CUB's scan needs the block's size at compile time.
__device__ inline void start_bins(unsigned* bins) {
  __shared__ unsigned warp_totals[32];
  const auto running_total = [](unsigned value) {
    for (unsigned apart = 1; apart < 32; apart *= 2) {
      const unsigned before = __shfl_up_sync(all_lanes, value, apart);
      value += lane() >= apart ? before : 0;
    }
    return value;
  };
  __syncthreads();
  OwnBins own = reinterpret_cast<OwnBins*>(bins)[threadIdx.x];
  unsigned total = 0;
  for (const unsigned count : own.at) total += count;
  unsigned end = running_total(total);
  if (lane() == 31) warp_totals[threadIdx.x / 32] = end;
  __syncthreads();
  end += __shfl_sync(all_lanes, running_total(lane() < threadIdx.x / 32 ? warp_totals[lane()] : 0), 31);
  for (unsigned at = bins_per_thread; at-- > 0;) own.at[at] = end -= own.at[at];
  reinterpret_cast<OwnBins*>(bins)[threadIdx.x] = own;
  __syncthreads();
}

/// Gives each item its slot in the sorted tile, and leaves each bin's first slot in `bins`.
template <unsigned Each>
__device__ void sort_tile(const Tile<Each>& tile, const unsigned (&bin_of)[Each], unsigned* bins,
                          unsigned (&slots)[Each]) {
  clear_bins(bins);
  for (unsigned p = 0; p < Each; ++p) slots[p] = tile.has(p) ? atomicAdd(&bins[bin_of[p]], 1) : 0;
  start_bins(bins);
  for (unsigned p = 0; p < Each; ++p) slots[p] += bins[bin_of[p]];
}

}  // namespace kmbench::engine::gpu
