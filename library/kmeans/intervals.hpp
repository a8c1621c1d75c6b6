// k-means in one dimension, on the host and on the GPU. Sorted centres cut the line into intervals, so once the points
// are ordered and their prefix sums known, a round costs a few look-ups for each centre and none for each point.
//
// Clusters are intervals if neighbouring centres a < b are equal or more than 2^-50 of the range apart. For x >= b the
// ratio (x - a) / (x - b) is then at least 1 + 8u, with u = 2^-53. Rounding both differences and both squares takes
// 6u from its square, 1 + 16u, so b is strictly nearer; likewise below a. (A gap above 2^-500 keeps the squares from
// underflowing.) Between a and b one rounded distance never falls and the other never rises, so b wins from one value
// on. A round with closer centres is left to outliers.hpp, or to the general strategy.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "kmbench/kmeans.hpp"
#include "library/core/exact_sum.hpp"
#include "library/kmeans/job.hpp"

namespace kmbench::engine {

/// The square of a greater gap is far from underflowing.
inline constexpr double underflow_gap = 0x1p-500;

/// The least gap that keeps clusters intervals. Means stay within the points' range but for rounding, which the extra
/// factor of 4 and the last term allow for.
inline double least_gap(const ColumnRange& points, std::span<const double> start) {
  const auto [low, high] = std::ranges::minmax(start);
  const double range = std::max(points.max, high) - std::min(points.min, low);
  return std::max(underflow_gap, 0x1p-48 * (range + 0x1p-50 * std::max(-points.min, points.max)));
}

/// The least float64 that the contract assigns to b and not to a < b. It is found with the contract's own comparison:
/// the midpoint is only where the search starts.
KMBENCH_HOST_DEVICE inline double crossover(double a, double b, bool b_wins_ties) {
  const auto b_wins = [=](std::int64_t ordinal) {
    const double x = from_ordinal(ordinal);
    const double to_a = (x - a) * (x - a);
    const double to_b = (x - b) * (x - b);
    return to_b < to_a || (to_b == to_a && b_wins_ties);
  };
  std::int64_t loses = ordinal_of(a);
  std::int64_t wins = ordinal_of(b);
  std::int64_t probe = ordinal_of(0.5 * (a + b));
  for (std::uint64_t step = 1;; step += step < (std::uint64_t{1} << 62) ? step : 0) {
    const bool won = b_wins(probe);
    (won ? wins : loses) = probe;
    const std::uint64_t span = static_cast<std::uint64_t>(wins) - static_cast<std::uint64_t>(loses);
    if (span <= 1) return from_ordinal(wins);
    // Gallop away from the midpoint, and bisect once a step would pass the middle of what is left.
    const auto move = static_cast<std::int64_t>(step < span / 2 ? step : span / 2);
    probe = won ? wins - move : loses + move;
  }
}

/// A centre, and its index in the answer. Sorted by both, so that of equal centres the first takes the points.
struct RankedCentre {
  double value;
  std::uint32_t index;

  KMBENCH_HOST_DEVICE bool operator<(const RankedCentre& other) const {
    return value < other.value || (value == other.value && index < other.index);
  }
};

/// Where the interval of sorted[rank] begins; it ends where the next begins. NaN if clusters may not be intervals.
KMBENCH_HOST_DEVICE inline double interval_start(const RankedCentre* sorted, std::size_t k, std::size_t rank,
                                                 double gap) {
  if (rank == 0) return -HUGE_VAL;
  while (rank < k && sorted[rank].value == sorted[rank - 1].value) ++rank;
  if (rank == k) return HUGE_VAL;
  std::size_t below = rank - 1;
  while (below > 0 && sorted[below].value == sorted[below - 1].value) --below;
  if (sorted[rank].value - sorted[below].value <= gap) return NAN;
  return crossover(sorted[below].value, sorted[rank].value, sorted[rank].index < sorted[below].index);
}

/// The rank of the interval that holds x: the last one that starts at or below it.
KMBENCH_HOST_DEVICE inline std::size_t interval_of(double x, const double* starts, std::size_t k) {
  std::size_t rank = 0;
  for (std::size_t size = k; size > 1; size -= size / 2) rank += starts[rank + size / 2] <= x ? size / 2 : 0;
  return rank;
}

/// Evenly spaced values that a whole column falls on: grey levels, counts, prices, readings from a converter.
struct ValueGrid {
  static constexpr std::size_t max_bins = 0x10000;

  double origin = 0;
  double step = 1;      ///< 2^exponent
  double per_step = 1;  ///< 2^-exponent
  int exponent = 0;
  std::uint32_t bins = 1;

  /// Nothing if the column needs too many bins. Every value of the grid is exactly a float64.
  static std::optional<ValueGrid> of(const ColumnRange& range) {
    const int low = range.low();
    if (range.high() - low > 53 || low < -500) return std::nullopt;
    const double last = std::ldexp(range.max - range.min, -low);
    if (last >= max_bins) return std::nullopt;
    return ValueGrid{range.min, std::ldexp(1.0, low), std::ldexp(1.0, -low), low, static_cast<std::uint32_t>(last) + 1};
  }

  [[nodiscard]] KMBENCH_HOST_DEVICE double value(std::uint32_t bin) const { return origin + bin * step; }
  /// Exact for a value on the grid.
  [[nodiscard]] KMBENCH_HOST_DEVICE std::uint32_t bin(double x) const {
    return static_cast<std::uint32_t>(static_cast<std::int32_t>((x - origin) * per_step));
  }
  /// How many of the grid's values are below any x.
  [[nodiscard]] KMBENCH_HOST_DEVICE std::uint32_t bins_below(double x) const {
    if (x <= origin) return 0;
    if (x > value(bins - 1)) return bins;
    const std::uint32_t near = bin(x);
    return value(near) < x ? near + 1 : near;
  }
};

/// Values on a grid come this far only if their histogram met centres too close for it.
inline bool suits_sorting(const Job& job) { return job.is_forced() || !ValueGrid::of(job.columns.front()); }

/// Points as a histogram over a grid.
struct HistogramLine {
  struct Prefix {
    std::uint64_t count;
    std::uint64_t moment;  ///< the sum of the points' bin numbers
  };

  static constexpr int most_limbs = 2;

  ValueGrid grid;
  const Prefix* below = nullptr;  ///< totals of the bins before each of bins + 1 places

  /// Writes the sums of the points in [from, to). A grid spans at most 53 bits, and the layout's base is not above it.
  KMBENCH_HOST_DEVICE void sum_between(double from, double to, LimbFormat format, int base, std::int64_t* sums) const {
    const Prefix first = below[grid.bins_below(from)];
    const Prefix last = below[grid.bins_below(to)];
    const std::uint64_t count = last.count - first.count;
    const Int128 origin = static_cast<std::int64_t>(grid.origin * grid.per_step);
    const Int128 total = (origin * count + (last.moment - first.moment)) * (Int128{1} << (grid.exponent - base));
    sums[0] = static_cast<std::int64_t>(format.count == 1 ? total : total & ((Int128{1} << format.width) - 1));
    sums[1] = static_cast<std::int64_t>(total >> format.width);
    sums[format.count] = static_cast<std::int64_t>(count);
  }
};

/// Points in sorted order, with the exact sum of those before every `stride`-th.
template <class T>
struct SortedRun {
  static constexpr std::size_t stride = 16;
  static constexpr std::size_t checkpoints(std::size_t n) { return n / stride + 1; }

  const T* values = nullptr;
  std::size_t n = 0;
  const std::uint64_t* sums = nullptr;  ///< [limb][checkpoint]; only differences count, so they may wrap
  std::size_t row = 0;                  ///< checkpoints(n)

  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t count_below(double x) const {
    std::size_t count = 0;
    for (std::size_t size = n + 1; size > 1; size -= size / 2) count += values[count + size / 2 - 1] < x ? size / 2 : 0;
    return count;
  }

  /// Adds sign * (the sum of values[first, last)) to the limbs.
  KMBENCH_HOST_DEVICE void add_values(std::size_t first, std::size_t last, int sign, const double* anchors, int count,
                                      std::int64_t* limbs) const {
    for (std::size_t i = first; i < last; ++i) {
      double rest = values[i];
      for (int limb = count - 1; limb >= 0; --limb) limbs[limb] += sign * take_limb(rest, anchors[limb]);
    }
  }

  /// Adds the points in [from, to) to the limbs, and returns how many there are.
  KMBENCH_HOST_DEVICE std::size_t add_between(double from, double to, const double* anchors, int count,
                                              std::int64_t* limbs) const {
    const std::size_t first = count_below(from);
    const std::size_t last = count_below(to);
    for (int limb = 0; limb < count; ++limb) {
      const std::uint64_t* limb_sums = sums + static_cast<std::size_t>(limb) * row;
      limbs[limb] += static_cast<std::int64_t>(limb_sums[last / stride] - limb_sums[first / stride]);
    }
    add_values(first - first % stride, first, -1, anchors, count, limbs);
    add_values(last - last % stride, last, 1, anchors, count, limbs);
    return last - first;
  }
};

}  // namespace kmbench::engine
