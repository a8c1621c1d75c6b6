// One pass of the general strategy, as its kernels see it. filtered.cpp has the order in which they run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "impls/tuned/filter.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::tuned::gpu {

/// Kept on the device, so that the host can queue many rounds without waiting for one.
struct Progress {
  int rounds;
  int converged;
  int moved;         ///< in the round under way
  unsigned ticket;   ///< blocks that have finished, in the kernel under way
  unsigned awake;    ///< the length of that list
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
  unsigned width = 0;               ///< how many columns the filter reads
  const unsigned* kept = nullptr;   ///< which
  const unsigned* slots = nullptr;  ///< for each column, its place among those; `width` if it has none

  LimbFormat format;  ///< this and the next three are the SumLayout
  unsigned stride = 0;
  const double* anchors = nullptr;
  const double* bases = nullptr;

  double* centres = nullptr;
  double* columns = nullptr;  ///< the centres again, as [column][centre]
  float* scores = nullptr;    ///< [1 + kept column][padded_k]: the score's constant, then -2c
  float* moves = nullptr;     ///< at least how far each centre last moved, in the filter's units
  float* wear = nullptr;      ///< for each cluster, at least what its points' slack has lost in all rounds so far
  Sum* sums = nullptr;        ///< [cluster][stride]
  Sum* totals = nullptr;      ///< of all ranks' sums
  Progress* progress = nullptr;

  unsigned steps = 0;               ///< of 16 columns, if the tensor cores filter; otherwise 0
  float shrink = 1;                 ///< from the filter's units to those that float16 holds
  std::uint16_t* halves = nullptr;  ///< -2c again, as the tensor cores read it

  float* wake_at = nullptr;  ///< for each point, the wear of its cluster at which its slack is gone
  unsigned* awake = nullptr;
  Change* changes = nullptr;

  bool first = true;    ///< the labels hold nothing yet, and every point is awake
  bool summing = true;  ///< false for the assignment after the last round

  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t sum_count() const { return std::size_t{k} * stride; }

  /// Where the high half of a centre's coordinate goes; the low half is four places on. Each lane's 16 bytes hold its
  /// share of eight centres and 16 columns.
  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t half_at(std::size_t j, unsigned c) const {
    return ((j / 8 * steps + c / 16) * 32 + j % 8 * 4 + c % 16 / 4) * 8 + c % 4;
  }
};

/// Queues the kernel that scores the waking points, and lists the changes.
using Filter = std::function<void(const Pass&)>;

Filter tiled_filter(const Pass& pass);
Filter tensor_filter(const Pass& pass);
/// Sets `steps`, `shrink` and `bound` if the tensor cores suit the job and the card.
void choose_tensor_cores(Pass& pass, const KMeansJob& job, const FilterFrame& frame,
                         std::span<const ColumnRange> columns);

void queue_wake(const Pass& pass);
void queue_relabel(const Pass& pass);
/// While the totals are empty no centre moves, so with `closes` false this only fills the tables.
void queue_update(const Pass& pass, bool closes);

}  // namespace kmbench::tuned::gpu
