// Keeps the clusters' exact sums up to date from a list of changes. Every pointer is to device memory.
#pragma once

#include <bit>

#include "kmbench/kmeans.hpp"
#include "library/core/cuda/gpu.hpp"
#include "library/core/exact_sum.hpp"

namespace kmbench::engine::gpu {

inline constexpr std::size_t most_summed_clusters = std::size_t{1} << 24;

struct Relabelled {
  unsigned row;
  unsigned from;  ///< meaningless in the first round
};

/// Points that are to join the clusters that their labels name.
struct Joining {
  Points rows;
  const double* weights = nullptr;  ///< null for none
  Labels labels;
  unsigned k = 0;
  bool first = true;                    ///< they are in no cluster yet
  const Relabelled* changed = nullptr;  ///< null for all the rows
  const unsigned* count = nullptr;      ///< of that list
};

struct ClusterSums {
  SumShape shape;
  const double* anchors = nullptr;
  unsigned long long* own = nullptr;  ///< [cluster][stride]
  std::uint8_t* touched = nullptr;    ///< set for each cluster whose sums may have changed
};

/// Room to sort the changes by cluster.
struct Buckets {
  unsigned shift;    ///< a cluster has 2^shift buckets, so that few threads count in each at once
  unsigned* counts;  ///< zero between rounds
  unsigned* cursors;
  uint2* entries;  ///< for each point, one in the first round and two later

  static unsigned shift_for(std::size_t k) { return static_cast<unsigned>(std::bit_width(4096 / k)); }
  static std::size_t size_for(std::size_t k) { return (k << shift_for(k)) + 8; }
};

/// Takes the points from their old clusters, and adds them to their new ones.
void queue_sums(cuda::Gpu& gpu, const Joining& joining, const ClusterSums& sums, const Buckets& buckets);

}  // namespace kmbench::engine::gpu
