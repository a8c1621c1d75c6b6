// The float32 filter: find the best and second-best centre quickly, and trust the result only where the gap between
// them is beyond the rounding error. The other points are rechecked in float64, by the contract's own formula.
//
// Points and centres are scaled by a power of two and shifted by a common offset, then rounded to float32: x and c.
// With u = 2^-24, q = |x|^2 and N = q + |c|^2, and D the true squared distance in these units, the filter computes
//
//     score = (1 - gamma) |c|^2 - 2 x.c        lower = score + (1 - gamma) q        gamma = (4d + 32) u.
//
// Rounding the coordinates moves the squared distance by at most 4.1 u N. The d steps of the dot product, fused or
// not, add 2 (d + 1) u N; q adds (d + 1) u N; the constant and the last additions add 4 u N. That is under
// (3d + 12) u N, so lower <= D <= lower + 2 gamma N, with (d + 20) u N >= 10 u D to spare for the contract's own
// float64 rounding, (d + 2) 2^-53 D, and for evaluating the bounds. As |c|^2 <= 2 q + 2 D, N <= 3 q + 2 D, and
//
//     D <= (lower + 6 gamma q) / (1 - 4 gamma) <= (max(lower, 0) + 7 gamma q) (1 + 6 gamma) = upper.
//
// The best centre is therefore the contract's whenever the second-best `lower` exceeds the best `upper`. The bound
// depends on the point alone, so a far outlier or a far centre does not slow the other points down.
//
// Magnitudes stay below 2^41, so nothing overflows. Underflow adds at most d 2^-100, which is `tiny`; as the scale is
// at most 2^100, that also covers squares that underflow in the contract's float64.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "kmbench/kmeans.hpp"
#include "library/core/exact_sum.hpp"

namespace kmbench::engine {

struct FilterBound {
  float gamma = 0;
  float tiny = 0;  ///< infinite where float32 cannot filter at all: then every point is rechecked

  static float gamma_for(std::size_t d) { return static_cast<float>(4 * d + 32) * 0x1p-24F; }

  /// The part of a centre's score that does not depend on the point, from |c|^2.
  [[nodiscard]] KMBENCH_HOST_DEVICE float constant(double norm) const {
    return static_cast<float>((1.0 - gamma) * norm);
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE float lower(float score, float q) const { return score + (1 - gamma) * q; }
  [[nodiscard]] KMBENCH_HOST_DEVICE float upper(float score, float q) const {
    return (fmaxf(lower(score, q), 0) + 7 * gamma * q) * (1 + 6 * gamma) + tiny;
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE bool decides(float best, float second, float q) const {
    return lower(second, q) > upper(best, q);
  }
  /// The same test as a limit: a centre that scores this much or more loses to the one that scored `best`.
  [[nodiscard]] KMBENCH_HOST_DEVICE float rival_limit(float best, float q) const {
    return upper(best, q) - (1 - gamma) * q;
  }
  /// At most how much nearer the best centre is than any other, as a distance. The margin of 2^-20 covers the
  /// roundings here, and keeps a gap that the contract's float64 can see for as long as some slack is left.
  [[nodiscard]] KMBENCH_HOST_DEVICE float slack(float best, float second, float q) const {
    return sqrtf(fmaxf(lower(second, q) - tiny, 0)) * (1 - 0x1p-20F) - sqrtf(upper(best, q));
  }

  /// For all points of a box at once: centre j loses to centre b wherever score_j - score_b exceeds this. `reach` is at
  /// least q anywhere in the box, and `fixed` at least b's constant. By the bounds above 2 gamma (q + |b|^2) is enough
  /// in real arithmetic. Evaluating the difference's least value over the box takes 2d + 3 roundings of terms below
  /// 2 (|j|^2 + |b|^2 + reach): j's part of that lies within what `lower` has to spare, and the rest adds one gamma.
  [[nodiscard]] KMBENCH_HOST_DEVICE float margin(float reach, float fixed) const {
    return 4 * gamma * (reach + fixed) + tiny;
  }
};

/// For each column, the median of some of the centres. It lies among the points, however far they are from the origin.
inline std::vector<double> middle_of(std::span<const double> centres, std::size_t d) {
  const std::size_t k = centres.size() / d;
  if (k <= 2) return {centres.end() - static_cast<std::ptrdiff_t>(d), centres.end()};
  std::vector<double> middle(d);
  std::vector<double> column(std::min<std::size_t>(k, 33));
  for (std::size_t c = 0; c < d; ++c) {
    for (std::size_t j = 0; j < column.size(); ++j) column[j] = centres[j * k / column.size() * d + c];
    std::ranges::nth_element(column, column.begin() + std::ssize(column) / 2);
    middle[c] = column[column.size() / 2];
  }
  return middle;
}

/// The filter's coordinates: float(value * scale - offset[column]), in which only the subtraction and the narrowing
/// round. Float64 points are converted in float64, and all others in float32.
struct FilterFrame {
  double scale = 1;
  std::vector<double> offsets;
  std::vector<std::uint32_t> kept;  ///< the columns that the filter reads, in order
  FilterBound bound;

  /// It reads none of the points. A scorer that clamps its coordinates (clamp.hpp) brings a scale of its own.
  FilterFrame(const Points& points, std::span<const double> centres, std::span<const ColumnRange> columns,
              std::optional<double> clamping_scale = {})
      : offsets(middle_of(centres, points.d)), kept(points.d) {
    double farthest = 0x1p-60;
    for (const double value : centres) farthest = std::max(farthest, std::abs(value));
    scale = clamping_scale.value_or(std::ldexp(1.0, 40 - std::max(high_of(columns), std::ilogb(farthest) + 1)));

    const bool wide = points.type == Element::float64;
    for (double& offset : offsets) {
      offset = std::clamp(offset * scale, -0x1p41, 0x1p41);
      if (!wide) offset = static_cast<float>(offset);
    }
    std::iota(kept.begin(), kept.end(), 0);
    const bool usable = points.d <= 0x10000 && (wide || scale >= 0x1p-120);
    bound.gamma = FilterBound::gamma_for(points.d);
    bound.tiny = usable ? static_cast<float>(points.d) * 0x1p-100F : std::numeric_limits<float>::infinity();
  }

  /// Tables often mix measurements in the thousands with flags of 0 and 1. Leaving a column out can only lower a
  /// squared distance, and by no more than the square of the column's range, so `lower` holds as it is and `tiny` takes
  /// the rest. The narrowest columns go, while together they are small beside the distances between the starting
  /// centres.
  void drop_narrow_columns(std::span<const double> centres, std::span<const ColumnRange> columns, bool truncates) {
    const std::size_t d = offsets.size();
    std::vector<double> spreads(centres.size() / d);
    std::vector<double> squares(d);
    std::vector<ColumnRange> ranges(columns.begin(), columns.end());
    for (std::size_t j = 0; j < spreads.size(); ++j) {
      double spread = 0;
      for (std::size_t c = 0; c < d; ++c) {
        const double value = centres[j * d + c];
        ranges[c].merge({value, value});
        spread += (value * scale - offsets[c]) * (value * scale - offsets[c]);
      }
      spreads[j] = spread;
    }
    for (std::size_t c = 0; c < d; ++c) {
      // A mean can fall outside its points' range, by its rounding or its truncation.
      const double width = (ranges[c].max - ranges[c].min + (truncates ? 1 : 0)) * scale + 0x1p-10;
      squares[c] = width * width;
    }
    const auto middle = spreads.begin() + std::ssize(spreads) / 2;
    std::ranges::nth_element(spreads, middle);
    const double allowed = *middle * 0x1p-10 / static_cast<double>(spreads.size());
    if (std::ranges::min(squares) * static_cast<double>(d) > 4 * allowed) return;
    std::vector<std::uint32_t> wide = kept;
    std::ranges::sort(wide, std::greater(), [&](std::uint32_t c) { return squares[c]; });
    double dropped = 0;
    for (; wide.size() > 1 && dropped + squares[wide.back()] <= allowed; wide.pop_back())
      dropped += squares[wide.back()];
    if (4 * wide.size() > 3 * d) return;
    std::ranges::sort(wide);
    kept = wide;
    bound.tiny += static_cast<float>(dropped * (1 + 0x1p-10));
  }
};

/// The type that a point of type T is converted in.
template <class T>
using Converter = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <class Real>
KMBENCH_HOST_DEVICE float to_frame(Real value, Real scale, Real offset) {
  return static_cast<float>(value * scale - offset);
}

}  // namespace kmbench::engine
