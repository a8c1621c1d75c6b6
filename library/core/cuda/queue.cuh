#pragma once

#include "library/core/cuda/launch.cuh"

namespace kmbench::engine::gpu {

/// A warp's list in shared memory, with room for 64 entries. The warp takes 32 out whenever it has so many.
template <class Entry>
struct Queue {
  Entry* entries;
  unsigned size = 0;

  __device__ void push(bool joins, const Entry& entry) {
    const unsigned joining = __ballot_sync(all_lanes, joins);
    if (joins) entries[size + lanes_before(joining)] = entry;
    size += __popc(joining);
    __syncwarp();
  }

  /// Gives each lane an entry, and returns how many are different. The other lanes repeat the last.
  __device__ unsigned pop(Entry& entry) {
    const unsigned count = min(size, 32U);
    size -= count;
    entry = entries[size + min(lane(), count - 1)];
    __syncwarp();
    return count;
  }
};

}  // namespace kmbench::engine::gpu
