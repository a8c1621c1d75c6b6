// One pass of the general strategy, as its kernels see it. filtered.cpp has the order in which they run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "kmbench/kmeans.hpp"
#include "library/core/cuda/gpu.hpp"
#include "library/distance/cuda/score_table.hpp"

namespace kmbench::engine::gpu {

/// Kept on the device, so that the host can queue many rounds without waiting for one.
struct Progress {
  int rounds;
  int converged;
  int moved;         ///< in the round under way
  unsigned ticket;   ///< blocks that have finished, in the kernel under way
  unsigned active;   ///< the length of that list
  unsigned changes;  ///< and of that one
};

/// A point whose label may change.
struct Change {
  static constexpr unsigned none = 0xffffffff;
  static constexpr unsigned any = 0xfffffffe;

  unsigned row;
  unsigned nearest;  ///< by the filter
  unsigned rival;    ///< the one other centre that might be nearer; or `none`, or `any`
};

using cuda::Gpu;
using Sum = unsigned long long;  // the type that atomicAdd takes

/// Every pointer is to device memory.
struct Pass : ScoreTable {
  Labels labels;
  bool integer_centroids = false;

  const double* weights = nullptr;  ///< null for none
  const double* given = nullptr;    ///< the new centres from DeviceMeans, for a job with options

  SumShape shape;  ///< this and the next three are the SumLayout
  unsigned stride = 0;
  const double* anchors = nullptr;
  const double* bases = nullptr;

  double* centres = nullptr;
  double* columns = nullptr;  ///< the centres again, as [column][centre]
  float* moves = nullptr;     ///< at least how far each centre last moved, in the filter's units
  float* drift = nullptr;     ///< for each cluster, at least how much nearer any other centre has come in all rounds
  Sum* sums = nullptr;        ///< [cluster][stride]
  Sum* totals = nullptr;      ///< of all ranks' sums
  Progress* progress = nullptr;

  float* drift_limits = nullptr;  ///< a point is scored again once its cluster's drift reaches this
  unsigned* active = nullptr;
  Change* changes = nullptr;

  bool first = true;    ///< the labels hold nothing yet, and every point is active
  bool summing = true;  ///< false for the assignment after the last round

  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t sum_count() const { return std::size_t{k} * stride; }
};

/// Queues the kernel that scores the active points, and lists the changes.
using Filter = std::function<void(const Pass&)>;

Filter tiled_filter(Gpu& gpu, const Pass& pass);
Filter tensor_filter(Gpu& gpu, const Pass& pass);
/// Whether the card runs code that was built with the tensor cores' instruction.
bool has_tensor_code();

void queue_active(Gpu& gpu, const Pass& pass);
void queue_relabel(Gpu& gpu, const Pass& pass);
/// While the totals are empty no centre moves, so with `closes` false this only fills the tables.
void queue_update(Gpu& gpu, const Pass& pass, bool closes);

}  // namespace kmbench::engine::gpu
