// What the filters share: ranking a point's scores, and recording the outcome.
#pragma once

#include "impls/tuned/cuda/launch.cuh"
#include "impls/tuned/cuda/pass.hpp"

namespace kmbench::tuned::gpu {

/// The least scores so far. Knowing the third lets most near-ties be settled between two centres alone, which is worth
/// its instructions where a distance is long.
template <bool Third>
struct Podium {
  float best;
  float second;
  float third;
  unsigned nearest;
  unsigned runner_up;

  __device__ static Podium empty() { return {INFINITY, INFINITY, INFINITY, 0, 0}; }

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
  __device__ void merge(const Podium& other) {
    enter(other.best, other.nearest);
    enter(other.second, other.runner_up);
    if constexpr (Third) third = fminf(third, other.third);
  }
};

__device__ inline unsigned awake_count(const Pass& pass) {
  if (pass.progress->converged != 0) return 0;
  return pass.first ? static_cast<unsigned>(pass.points.n) : pass.progress->awake;
}

__device__ inline unsigned awake_row(const Pass& pass, unsigned slot) { return pass.first ? slot : pass.awake[slot]; }

/// For a whole warp, with a point in each lane that is `present`. `old` is its label, unless this is the first pass.
template <bool Third>
__device__ void record(const Pass& pass, bool present, unsigned row, unsigned old, const Podium<Third>& podium,
                       float q) {
  const float slack = pass.bound.slack(podium.best, podium.second, q);
  if (present) pass.wake_at[row] = slack > 0 ? __fadd_rd(pass.wear[podium.nearest], slack) : 0;
  const bool listed = present && (pass.first || !(slack > 0) || podium.nearest != old);
  const unsigned place = append(&pass.progress->changes, listed);
  if (!listed) return;
  const unsigned rival = Third && pass.bound.decides(podium.best, podium.third, q) ? podium.runner_up : Change::any;
  pass.changes[place] = {row, podium.nearest, slack > 0 ? Change::none : rival};
}

}  // namespace kmbench::tuned::gpu
