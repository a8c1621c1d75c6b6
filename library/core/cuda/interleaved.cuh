#pragma once

#include "library/core/cuda/launch.cuh"

namespace kmbench::engine::gpu {

/// For a whole warp, with two rows for each group of `lanes`, which is at least `lanes_for(d)`: their squared distance
/// by Adding::interleaved, in every lane of the group.
template <class T, class U>
__device__ double interleaved_distance(const T* a, const U* b, unsigned d, unsigned lanes) {
  double sum = 0;
#pragma unroll 4
  for (unsigned c = lane() & (lanes - 1); c < d; c += 32) {
    const double difference = static_cast<double>(a[c]) - static_cast<double>(b[c]);
    sum += difference * difference;
  }
  for (unsigned apart = lanes / 2; apart > 0; apart /= 2) sum += __shfl_xor_sync(all_lanes, sum, apart);
  return sum;
}

}  // namespace kmbench::engine::gpu
