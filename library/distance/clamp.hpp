// How the CPU's scorers for many columns live with far values, such as a fill value of 9.97e36.
//
// A scale that fitted such a value would make all the other distances underflow in float32. So the scale goes by the
// usual rows, and shifted coordinates are clamped to `limit`. Clamping never lengthens a difference, so every lower
// bound on a distance holds as it is. An upper bound holds if neither row was clamped. A point whose length is under
// half the limit was not, and is then over half the limit from any centre that was. So the bound holds if it is under a
// quarter of the limit. Any other point is compared with every centre by the contract's formula.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "library/core/exact_sum.hpp"

namespace kmbench::engine::clamp {

inline constexpr float limit = 0x1p47F;

/// A NaN stays one.
inline float clamped(float coordinate) { return std::min(std::max(coordinate, -limit), limit); }

/// Both are squared, and may be NaN.
inline bool trusts(float point_length, float distance) {
  return point_length < limit * limit / 4 && distance < limit * limit / 16;
}

/// The power of two that brings the columns below 2^30, unless that leaves the usual rows of `sample` below 2^-6. It is
/// at most 2^90, so that the scorers' `tiny` also covers the squares that underflow in the contract's float64.
inline double scale_for(const Points& sample, std::span<const ColumnRange> columns) {
  // The median of some rows' greatest magnitudes, leaving out rows of zeros.
  std::vector<double> sizes;
  sample.visit([&](const auto* x) {
    for (std::size_t s = 0, count = std::min<std::size_t>(sample.n, 33); s < count; ++s) {
      const auto* row = x + s * sample.n / count * sample.d;
      double greatest = 0;
      for (std::size_t c = 0; c < sample.d; c += sample.d / 512 + 1)
        greatest = std::max(greatest, std::abs(static_cast<double>(row[c])));
      if (greatest > 0) sizes.push_back(greatest);
    }
  });
  std::ranges::sort(sizes);
  int high = high_of(columns);
  if (!sizes.empty()) high = std::min(high, std::max(std::ilogb(sizes[sizes.size() / 2]) + 36, least_high));
  return std::ldexp(1.0, 30 - high);
}

}  // namespace kmbench::engine::clamp
