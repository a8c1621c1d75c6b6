// One pass of the general strategy, as its kernels see it.
#pragma once

#include <cstddef>
#include <functional>

#include "impls/tuned/filter.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::tuned::gpu {

/// Kept on the device, so that the host can queue many rounds without waiting for one.
struct Progress {
  int rounds;
  int converged;
  int moved;        ///< in the round under way
  unsigned ticket;  ///< blocks that have finished, in the kernel under way
};

using Sum = unsigned long long;  // the type that atomicAdd takes

/// The score table is padded to multiples of these, with centres that score infinity and columns of zeros.
inline constexpr unsigned centre_multiple = 64;
inline constexpr unsigned column_multiple = 4;

/// Every pointer is to device memory.
struct Pass {
  Points points;
  Labels labels;
  unsigned k = 0;
  unsigned padded_k = 0;
  bool integer_centroids = false;

  double scale = 1;  ///< this and the next two are the FilterFrame
  const double* offsets = nullptr;
  FilterBound bound;

  LimbFormat format;  ///< this and the next three are the SumLayout
  unsigned stride = 0;
  const double* anchors = nullptr;
  const double* bases = nullptr;

  double* centres = nullptr;
  double* columns = nullptr;  ///< the centres again, as [column][centre]
  float* scores = nullptr;    ///< [1 + column][padded_k]: the score's constant, then -2c
  float* moves = nullptr;     ///< at least how far each centre last moved, in the filter's units
  float* wear = nullptr;      ///< for each cluster, at least what its points' slack has lost in all rounds so far
  Sum* sums = nullptr;        ///< [cluster][stride]
  Progress* progress = nullptr;

  bool shared_sums = false;  ///< a block gathers its changes to the sums in shared memory
  bool first = true;         ///< the labels hold nothing yet
  bool summing = true;       ///< false for the assignment after the last round
  bool updates = false;      ///< the last block to finish moves the centres, which saves a launch

  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t sum_count() const { return std::size_t{k} * stride; }
  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t shared_sum_count() const { return shared_sums ? sum_count() : 0; }
};

/// Queues the kernel that brings the labels and the sums up to date.
using Assignment = std::function<void(const Pass&)>;

bool suits_low_d(const Pass& pass);
Assignment low_d_assignment(const Pass& pass);
Assignment tiled_assignment(const Pass& pass);

}  // namespace kmbench::tuned::gpu
