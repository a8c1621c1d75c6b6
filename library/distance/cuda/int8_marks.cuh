#pragma once

#include "library/core/cuda/launch.cuh"
#include "library/distance/cuda/int8_scorer.hpp"

namespace kmbench::engine::gpu {

/// Goes through the centres that a point's words mark. All the lanes of a warp hold the same place.
struct Marks {
  const unsigned* words;
  unsigned length;
  unsigned next_word = 0;
  unsigned own = 0;  ///< this lane's among the last 32 words, without the bits that were taken

  /// Returns false at the end.
  __device__ bool take(unsigned& centre) {
    unsigned lanes = __ballot_sync(all_lanes, own != 0);
    for (; lanes == 0 && next_word < length; next_word += 32) {
      own = next_word + lane() < length ? words[next_word + lane()] : 0;
      lanes = __ballot_sync(all_lanes, own != 0);
    }
    if (lanes == 0) return false;
    const unsigned source = lowest_bit(lanes);
    centre = Candidates::centre(next_word - 32 + source, lowest_bit(__shfl_sync(all_lanes, own, source)));
    if (lane() == source) own &= own - 1;
    return true;
  }
};

}  // namespace kmbench::engine::gpu
