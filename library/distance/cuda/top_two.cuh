#pragma once

#include <cmath>

namespace kmbench::engine::gpu {

/// The least scores so far. Knowing the third lets most near-ties be rechecked between two centres alone, which is
/// worth its instructions where a distance is long.
template <bool Third>
struct TopTwo {
  float best;
  float second;
  float third;
  unsigned nearest;
  unsigned runner_up;

  __device__ static TopTwo empty() { return {INFINITY, INFINITY, INFINITY, 0, 0}; }

  __device__ void enter(float score, unsigned centre) {
    if constexpr (Third) {
      runner_up = score < best ? nearest : score < second ? centre : runner_up;
      third = fminf(third, fmaxf(score, second));
    }
    nearest = score < best ? centre : nearest;
    second = fminf(second, fmaxf(score, best));
    best = fminf(best, score);
  }

  /// Of other centres.
  __device__ void merge(const TopTwo& other) {
    enter(other.best, other.nearest);
    enter(other.second, other.runner_up);
    if constexpr (Third) third = fminf(third, other.third);
  }
};

}  // namespace kmbench::engine::gpu
