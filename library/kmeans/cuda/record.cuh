// What the filters share: taking the active points, and recording what their scores say.
#pragma once

#include "library/core/cuda/launch.cuh"
#include "library/distance/cuda/top_two.cuh"
#include "library/kmeans/cuda/pass.hpp"

namespace kmbench::engine::gpu {

__device__ inline unsigned active_count(const Pass& pass) {
  if (pass.progress->converged != 0) return 0;
  return pass.first ? static_cast<unsigned>(pass.points.n) : pass.progress->active;
}

__device__ inline unsigned active_row(const Pass& pass, unsigned slot) { return pass.first ? slot : pass.active[slot]; }

/// For a whole warp, with a point in each lane that is `present`. `old` is its label, unless this is the first pass.
template <bool Third>
__device__ void record(const Pass& pass, bool present, unsigned row, unsigned old, const TopTwo<Third>& top, float q) {
  const float slack = pass.bound.slack(top.best, top.second, q);
  if (present) pass.drift_limits[row] = slack > 0 ? __fadd_rd(pass.drift[top.nearest], slack) : 0;
  const bool listed = present && (pass.first || !(slack > 0) || top.nearest != old);
  const unsigned place = append(&pass.progress->changes, listed);
  if (!listed) return;
  const unsigned rival = Third && pass.bound.decides(top.best, top.third, q) ? top.runner_up : Change::any;
  pass.changes[place] = {row, top.nearest, slack > 0 ? Change::none : rival};
}

}  // namespace kmbench::engine::gpu
