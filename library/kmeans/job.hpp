#pragma once

#include <optional>

#include "kmbench/kmeans.hpp"
#include "library/core/context.hpp"
#include "library/core/ranks.hpp"
#include "library/distance/filter.hpp"

namespace kmbench::engine {

/// A k-means job, or this rank's shard of one, as a strategy sees it. The points are in the backend's memory, and the
/// start in the host's.
struct Job : KMeansJob {
  ContextState* context = nullptr;
  Ranks* ranks = nullptr;                  ///< null when this is the whole job
  std::optional<int> restart{};            ///< of a fit; any other job reports no progress
  std::span<const ColumnRange> columns{};  ///< of all ranks' points
  mutable std::optional<FilterFrame> kept_frame{};

  [[nodiscard]] std::size_t all_points() const { return ranks != nullptr ? ranks->points() : points.n; }
  [[nodiscard]] bool is_forced() const { return !strategy.empty(); }

  /// Between rounds. Throws Cancelled.
  void report(int iterations) const {
    if (restart) context->report({*restart, iterations});
  }

  /// The filter's frame without the narrow columns. It is worked out once, for all the strategies that ask.
  [[nodiscard]] const FilterFrame& reduced_frame() const {
    if (!kept_frame) kept_frame.emplace(*this, columns).drop_narrow_columns(*this, columns);
    return *kept_frame;
  }
};

/// The GPU's 1-D rounds give each centre a thread of one block. Ranks must choose alike, so CPU shards keep to it too.
inline constexpr std::size_t max_interval_centres = 1024;

}  // namespace kmbench::engine
