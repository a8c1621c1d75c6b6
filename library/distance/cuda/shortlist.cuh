// A point's shortlist on the GPU is shared by four neighbouring lanes. The functions here are for whole warps.
#pragma once

#include "library/core/cuda/launch.cuh"
#include "library/distance/cuda/int8_scorer.hpp"

namespace kmbench::engine::gpu {

using Quarter = Pack<int8::Key, int8::shortlist_size / 4>;

__device__ inline Quarter& quarter_of(int8::Key* lists, std::size_t row) {
  return reinterpret_cast<Quarter*>(lists)[4 * row + lane() % 4];
}

__device__ inline int8::Key least_of_four(int8::Key key) {
  key = min(key, __shfl_xor_sync(all_lanes, key, 1));
  return min(key, __shfl_xor_sync(all_lanes, key, 2));
}

/// Of what so many neighbouring lanes have found. They are in the mask.
__device__ inline int8::NearestTwo nearest_among(int8::NearestTwo own, unsigned mask, unsigned lanes) {
  for (unsigned apart = 1; apart < lanes; apart *= 2) {
    const std::int64_t second = __shfl_xor_sync(mask, own.second.both, apart);
    own.enter({__shfl_xor_sync(mask, own.best.both, apart)});
    own.second.both = min(own.second.both, second);
  }
  return own;
}

/// The one listed centre whose bound is within `upper`, or `several_candidates`.
__device__ inline unsigned verdict_on(const int8::Keys& keys, const Quarter& list, float upper) {
  // The candidates' count goes above the sum of their indices.
  constexpr unsigned one = int8::shortlist_size * int8::most_centres;
  unsigned found = 0;
  for (const int8::Key key : list.at) found += keys.floor(key) <= upper ? one + keys.index(key) : 0;
  found += __shfl_xor_sync(all_lanes, found, 1);
  found += __shfl_xor_sync(all_lanes, found, 2);
  return found / one == 1 ? found % one : several_candidates;
}

}  // namespace kmbench::engine::gpu
