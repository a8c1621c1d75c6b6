// What the filters share: taking the active points, and recording what their scores say.
#pragma once

#include "library/core/cuda/launch.cuh"
#include "library/distance/cuda/top_two.cuh"
#include "library/kmeans/cuda/pass.hpp"

namespace kmbench::engine::gpu {

__device__ inline unsigned active_count(const Pass& pass) {
  if (pass.first) return static_cast<unsigned>(pass.points.n);
  return pass.is_due(pass.state.progress) ? pass.lengths->active : 0;
}

__device__ inline unsigned active_row(const Pass& pass, unsigned slot) { return pass.first ? slot : pass.active[slot]; }

/// For a whole warp, with a point in each lane that is `present`. `old` is its label, unless this is the first pass.
template <bool Third>
__device__ void record(const Pass& pass, bool present, unsigned row, unsigned old, const TopTwo<Third>& top, float q) {
  const float slack = pass.bound.slack(top.best, top.second, q);
  if (present && pass.most_squares > 0 && !(q < pass.most_squares)) pass.state.progress->next = Next::hand_over;
  if (present && pass.summing) pass.drift_limits[row] = slack > 0 ? __fadd_rd(pass.drift[top.nearest], slack) : 0;
  if (present && !pass.summing && slack > 0) cuda::set_label(pass.labels, row, top.nearest);
  const bool listed = present && (!(slack > 0) || (pass.summing && (pass.first || top.nearest != old)));
  const unsigned place = append(&pass.lengths->changes, listed);
  if (!listed) return;
  const unsigned rival = Third && pass.bound.decides(top.best, top.third, q) ? top.runner_up : Change::any;
  pass.changes[place] = {row, top.nearest, slack > 0 ? Change::none : rival};
}

}  // namespace kmbench::engine::gpu
