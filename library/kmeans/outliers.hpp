// k-means in one dimension where clusters are not quite intervals, on the host and on the GPU. Seen from a point that
// is far enough away, such as a fill value of 1e37, many centres are at one rounded distance, and the lowest index
// takes it. Such a point is an outlier: it lies in one centre's interval and may belong to another. The line is still
// cut into intervals, the few values that could be outliers are assigned by the contract's formula, and the totals are
// corrected.
//
// Let a' < a < b < b' be neighbouring centres, all more than 2^-500 apart, and let x >= a lie in a's interval, so that
// a beats b. Rounded distances never fall as centres get farther, so another centre can win only by a tie. As
// intervals.hpp derives, a centre is strictly farther than the one before it if their gap is at least 2^-50 of the
// distance to the nearer. So no centre below a ties if
//
//     x - a <= 2^49 (a - a').
//
// One above b ties only if b does. That cannot be if x - a <= (b - a) / 4. Otherwise b - x is x - a but for rounding,
// and b' is strictly farther if x - a <= 2^49 (b' - b). So x belongs to a if x - a <= 2 r, where
//
//     r = min(2^48 (a - a'), max(2^48 (b' - b), (b - a) / 8)),
//
// and a gap to a missing centre is infinite. Rounding a + r moves it by at most r, as a itself is that near. The same
// holds in the mirror for b. What is left is one doubtful stretch around each boundary, and it is nearly always empty.
#pragma once

#include "library/kmeans/intervals.hpp"

namespace kmbench::engine {

/// The values in [from, to).
struct Stretch {
  double from;
  double to;
};

/// Equal points that may not belong to the interval in which they lie. Centres go by their rank.
struct Outlier {
  double value;
  std::size_t count;
  std::uint32_t lies_in;
  std::uint32_t nearest;
};

/// The centres in order, and where each one's interval starts. `starts` ends with infinity.
struct CutLine {
  const RankedCentre* sorted;
  const double* starts;
  std::size_t k;

  /// Around starts[rank], for a rank up to and including k.
  [[nodiscard]] KMBENCH_HOST_DEVICE Stretch doubtful(std::size_t rank) const {
    const double start = starts[rank];
    const bool inner = rank > 0 && rank < k;
    if (inner && sorted[rank].value == sorted[rank - 1].value) return {start, start};
    const double below = rank > 0 ? 0x1p48 * gap_below(rank - 1) : HUGE_VAL;
    const double above = rank < k ? 0x1p48 * gap_above(rank) : HUGE_VAL;
    const double eighth = inner ? (sorted[rank].value - sorted[rank - 1].value) / 8 : HUGE_VAL;
    const double last_sure = rank > 0 ? sorted[rank - 1].value + fmin(below, fmax(above, eighth)) : start;
    const double first_sure = rank < k ? sorted[rank].value - fmin(above, fmax(below, eighth)) : start;
    return {last_sure < start ? next_above(last_sure) : start, fmax(first_sure, start)};
  }

  /// Calls `take(outlier)` for each of the run's values in the doubtful stretch around starts[rank]. Stops, and returns
  /// false, as soon as that does.
  template <class T, class Take>
  [[nodiscard]] KMBENCH_HOST_DEVICE bool find_outliers(const SortedRun<T>& run, std::size_t rank,
                                                       const Take& take) const {
    const Stretch stretch = doubtful(rank);
    if (stretch.from == stretch.to) return true;
    for (std::size_t at = run.count_below(stretch.from); at < run.n && run.values[at] < stretch.to;) {
      const double x = run.values[at];
      const std::size_t end = run.count_below(next_above(x));
      if (!take(Outlier{x, end - at, static_cast<std::uint32_t>(interval_of(x, starts, k)), nearest_rank(x)}))
        return false;
      at = end;
    }
    return true;
  }

 private:
  KMBENCH_HOST_DEVICE static double next_above(double x) { return from_ordinal(ordinal_of(x) + 1); }

  /// To the next centre that differs.
  [[nodiscard]] KMBENCH_HOST_DEVICE double gap_below(std::size_t rank) const {
    while (rank > 0 && sorted[rank - 1].value == sorted[rank].value) --rank;
    return rank > 0 ? sorted[rank].value - sorted[rank - 1].value : HUGE_VAL;
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE double gap_above(std::size_t rank) const {
    while (rank + 1 < k && sorted[rank + 1].value == sorted[rank].value) ++rank;
    return rank + 1 < k ? sorted[rank + 1].value - sorted[rank].value : HUGE_VAL;
  }

  /// The contract's own assignment.
  [[nodiscard]] KMBENCH_HOST_DEVICE std::uint32_t nearest_rank(double x) const {
    double least = HUGE_VAL;
    std::uint32_t nearest = 0;
    for (std::uint32_t rank = 0; rank < k; ++rank) {
      const double distance = (x - sorted[rank].value) * (x - sorted[rank].value);
      if (distance < least || (distance == least && sorted[rank].index < sorted[nearest].index)) {
        least = distance;
        nearest = rank;
      }
    }
    return nearest;
  }
};

/// Adds to a cluster's sums the outliers that it gains, and takes away those that it loses.
KMBENCH_HOST_DEVICE inline void add_outliers(const Outlier* outliers, std::size_t how_many, std::size_t rank,
                                             const double* anchors, int limb_count, std::int64_t* sums) {
  for (const Outlier* outlier = outliers; outlier != outliers + how_many; ++outlier) {
    if ((outlier->nearest == rank) == (outlier->lies_in == rank)) continue;
    const std::int64_t times = (outlier->nearest == rank ? 1 : -1) * static_cast<std::int64_t>(outlier->count);
    double rest = outlier->value;
    for (int limb = limb_count - 1; limb >= 0; --limb) sums[limb] += times * take_limb(rest, anchors[limb]);
    sums[limb_count] += times;
  }
}

}  // namespace kmbench::engine
