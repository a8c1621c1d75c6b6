// The engine on one shard of a larger job. Its sums are integers, so adding them across ranks changes no bit.
#pragma once

#include <cstdint>
#include <span>

#include "library/core/exact_sum.hpp"

namespace kmbench::engine {

/// All who share a job. Each has at least one point, and all make the same calls in the same order, whether they run on
/// a CPU or a GPU.
class Ranks {
 public:
  virtual ~Ranks() = default;

  /// In all the shards.
  [[nodiscard]] virtual std::size_t points() const = 0;
  /// Both leave the combination of everyone's values with everyone.
  virtual void merge(std::span<ColumnRange> columns) = 0;
  virtual void add(std::span<std::uint64_t> sums) = 0;
  virtual void add(std::span<std::uint32_t> counts) = 0;
};

}  // namespace kmbench::engine
