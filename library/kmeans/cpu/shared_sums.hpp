// One table of exact sums for all the threads, where a copy for each would be too large. The threads only list the
// points that changed cluster. These are then sorted by cluster, and each thread takes some clusters.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "library/core/scratch.hpp"
#include "library/kmeans/job.hpp"

namespace kmbench::engine::cpu {

struct Relabelling {
  static constexpr std::uint32_t nowhere = 0xffffffff;

  std::uint32_t row;
  std::uint32_t from;
};

/// One thread's, on a cache line of its own.
struct alignas(64) Relabellings : std::vector<Relabelling> {};

class SharedSums {
 public:
  explicit SharedSums(const Job& job) : job_(job), starts_(job.k + 2) {}

  /// Moves the points to the clusters that they are now labelled with, marks those as touched, and empties the lists.
  void apply(std::span<Relabellings> lists);

 private:
  const Job& job_;
  std::vector<std::size_t> starts_;  ///< of each cluster's entries
};

/// Asks for the start of a row that is about to be read.
inline void prefetch_row(const Points& points, std::size_t row) {
  const std::size_t bytes = points.d * size_of(points.type);
  for (std::size_t at = 0; at < std::min<std::size_t>(bytes, 2048); at += 64)
    __builtin_prefetch(static_cast<const char*>(points.data) + row * bytes + at, 0, 2);
}

}  // namespace kmbench::engine::cpu
