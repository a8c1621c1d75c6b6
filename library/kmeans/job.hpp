#pragma once

#include <numeric>
#include <optional>

#include "kmbench/shape.hpp"
#include "library/core/context.hpp"
#include "library/core/ranks.hpp"
#include "library/distance/filter.hpp"

namespace kmbench::engine {

class JobRows;

/// A k-means job, or this rank's shard of one, as a strategy sees it. The points and weights are in the backend's
/// memory, and the start in the host's. For the cosine metric, the points and the start have unit length.
struct Job : KMeansJob {
  ContextState* context = nullptr;
  Ranks* ranks = nullptr;                  ///< null when this is the whole job
  std::optional<int> restart{};            ///< of a fit; any other job reports no progress
  std::span<const ColumnRange> columns{};  ///< of all ranks' points
  mutable std::optional<FilterFrame> kept_frame{};
  JobRows* rows = nullptr;                     ///< for passes outside the strategy
  const ColumnRange* weight_range = nullptr;   ///< of all ranks' weights, if there are any
  double least_movement = -1;                  ///< from `tol`: a round that moves the centres no more is the last
  mutable std::optional<int> settled_after{};  ///< the last round's number, if `tol` or relocation ends them

  [[nodiscard]] std::size_t all_points() const { return ranks != nullptr ? ranks->points() : points.n; }
  [[nodiscard]] bool is_forced() const { return !strategy.empty(); }
  [[nodiscard]] SumLayout sum_layout() const { return {columns, all_points(), weight_range}; }
  [[nodiscard]] const double* weights_or_null() const { return weights.empty() ? nullptr : weights.data(); }

  /// Whether the end of a round must be seen before the next begins.
  [[nodiscard]] bool inspects_rounds() const { return empty == EmptyClusters::relocate || least_movement >= 0; }
  /// Whether a round ends with anything but dividing each sum by a count.
  [[nodiscard]] bool has_options() const {
    return inspects_rounds() || weight_range != nullptr || metric == Metric::cosine;
  }
  /// After so many rounds, the points are only labelled.
  [[nodiscard]] int round_limit() const { return settled_after.value_or(max_iter); }
  /// Takes each centre's squared move in the round of that number.
  void note_moves(std::span<const double> squares, int round) const {
    if (least_movement >= 0 && std::accumulate(squares.begin(), squares.end(), 0.0) <= least_movement)
      settled_after = round;
  }

  /// Between rounds. Throws Cancelled.
  void report(int iterations) const { restart ? context->report({*restart, iterations}) : check_stop(); }

  /// The filter's frame without the narrow columns. It is worked out once, for all the strategies that ask.
  [[nodiscard]] const FilterFrame& reduced_frame() const {
    if (!kept_frame) kept_frame.emplace(*this, columns).drop_narrow_columns(*this, columns);
    return *kept_frame;
  }
};

/// Whether the 1-D strategies can take a job. They count points, and their centres are plain means.
inline bool is_plain_line(const Shape& shape) {
  return shape.d == 1 && !shape.weighted && shape.metric == Metric::euclidean;
}

/// The GPU's 1-D rounds give each centre a thread of one block. Ranks must choose alike, so CPU shards keep to it too.
inline constexpr std::size_t max_interval_centres = 1024;

}  // namespace kmbench::engine
