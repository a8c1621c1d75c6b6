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
  SharedSums(const Job& job, const SumLayout& layout);

  /// Moves the points to the clusters that they are now labelled with, adds across the ranks, and empties the lists.
  void apply(std::span<Relabellings> lists, const Labels& labels);

  /// Of all the ranks: [cluster][SumLayout::stride].
  [[nodiscard]] const std::uint64_t* totals() const { return totals_ ? totals_.get() : own_.get(); }
  /// Whether the last call may have changed a cluster's totals.
  [[nodiscard]] bool touched(std::size_t j) const { return totals_ || starts_[j + 1] > starts_[j]; }

 private:
  const Job& job_;
  const SumLayout& layout_;
  Scratch<std::uint64_t> own_;
  Scratch<std::uint64_t> totals_;    ///< only with ranks
  std::vector<std::size_t> starts_;  ///< of each cluster's entries
};

/// Asks for the start of a row that is about to be read.
inline void prefetch_row(const Points& points, std::size_t row) {
  const std::size_t bytes = points.d * size_of(points.type);
  for (std::size_t at = 0; at < std::min<std::size_t>(bytes, 2048); at += 64)
    __builtin_prefetch(static_cast<const char*>(points.data) + row * bytes + at, 0, 2);
}

}  // namespace kmbench::engine::cpu
