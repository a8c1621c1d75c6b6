// The tuned code on one shard of a larger job. Its sums are integers, so adding them across ranks changes no bit.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "impls/tuned/exact_sum.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::tuned {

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

/// A k-means job, or this rank's shard of one.
struct Shard : KMeansJob {
  Ranks* ranks = nullptr;  ///< null when this is the whole job

  [[nodiscard]] std::size_t all_points() const { return ranks != nullptr ? ranks->points() : points.n; }
};

/// The GPU's 1-D rounds give each centre a thread of one block. Ranks must choose alike, so CPU shards keep to it too.
inline constexpr std::size_t max_interval_centres = 1024;

namespace cpu {
std::unique_ptr<Solver> shard_solver(const Shard& shard, KMeansAnswer& answer);
Needs needs(const Shape& shape);
}  // namespace cpu

namespace gpu {
std::unique_ptr<Solver> shard_solver(const Shard& shard, KMeansAnswer& answer);
Needs needs(const Shape& shape);
}  // namespace gpu

}  // namespace kmbench::tuned
