// One pass of the general strategy, as its kernels see it. filtered.cpp has the order in which they run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "kmbench/kmeans.hpp"
#include "library/core/cuda/gpu.hpp"
#include "library/distance/cuda/score_table.hpp"
#include "library/kmeans/job.hpp"

namespace kmbench::engine::gpu {

/// The lengths of a pass's lists.
struct ListLengths {
  unsigned active;
  unsigned changes;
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
struct Pass : ScoreTable, Step {
  Labels labels;
  const double* weights = nullptr;  ///< null for none
  RoundState state;
  unsigned stride = 0;        ///< of the sums
  float most_squares = 0;     ///< of a point in the filter's frame, for prepared centres; otherwise 0
  double* columns = nullptr;  ///< the centres again, as [column][centre]
  float* drift = nullptr;     ///< for each cluster, at least how much nearer any other centre has come in all rounds
  ListLengths* lengths = nullptr;
  float* drift_limits = nullptr;  ///< a point is scored again once its cluster's drift reaches this
  unsigned* active = nullptr;
  Change* changes = nullptr;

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
/// Packs the centres. After a first pass it also adds their moves to the drift, and empties the lists.
void queue_tables(Gpu& gpu, const Pass& pass);

}  // namespace kmbench::engine::gpu
