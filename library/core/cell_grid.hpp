// Cubic cells along a Morton curve. Sorting points by cell brings near ones together; no answer depends on how well.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "library/core/exact_sum.hpp"

namespace kmbench::engine {

struct CellGrid {
  static constexpr unsigned most_axes = 8;

  unsigned axes = 0;  ///< the first columns; any others are ignored
  unsigned bits = 0;  ///< for each axis
  double scale = 0;
  double origin[most_axes] = {};  // NOLINT(*-avoid-c-arrays): it goes to kernels

  CellGrid() = default;
  /// Over the box from low[c] to high[c], with keys of at most `key_bits` <= 30 bits.
  KMBENCH_HOST_DEVICE CellGrid(const double* low, const double* high, std::size_t d, unsigned key_bits)
      : axes(d < most_axes ? static_cast<unsigned>(d) : most_axes), bits(key_bits / axes) {
    double extent = 0x1p-900;
    for (unsigned c = 0; c < axes; ++c) {
      origin[c] = low[c];
      extent = fmax(extent, high[c] - low[c]);
    }
    scale = (1U << bits) / extent;
  }

  /// Over the box that holds all the points.
  static CellGrid over(std::span<const ColumnRange> columns, unsigned key_bits) {
    std::array<double, most_axes> low{};
    std::array<double, most_axes> high{};
    for (std::size_t c = 0; c < std::min(columns.size(), low.size()); ++c) {
      low.at(c) = columns[c].min;
      high.at(c) = columns[c].max;
    }
    return {low.data(), high.data(), columns.size(), key_bits};
  }

  [[nodiscard]] KMBENCH_HOST_DEVICE unsigned key_bits() const { return axes * bits; }

  /// Points outside the box go to the cells at its edge. `Axes` is `axes`, or 0 for any. It works in `Real`, which must
  /// hold `bits` bits.
  template <unsigned Axes, class Real = double, class T>
  KMBENCH_HOST_DEVICE std::uint32_t key(const T* point) const {
    const unsigned count = Axes != 0 ? Axes : axes;
    const auto last = static_cast<Real>((1U << bits) - 1);
    std::uint32_t all = 0;
    for (unsigned c = 0; c < count; ++c) {
      Real cell = (point[c] - static_cast<Real>(origin[c])) * static_cast<Real>(scale);
      cell = cell > 0 ? cell : 0;
      cell = cell < last ? cell : last;
      all |= spread(static_cast<std::uint32_t>(static_cast<std::int32_t>(cell)), count) << c;
    }
    return all;
  }

  /// Moves bit b to bit b * step.
  KMBENCH_HOST_DEVICE static constexpr std::uint32_t spread(std::uint32_t x, unsigned step) {
    if (step == 2) {
      x = (x | x << 8) & 0x00ff00ff;
      x = (x | x << 4) & 0x0f0f0f0f;
      x = (x | x << 2) & 0x33333333;
      return (x | x << 1) & 0x55555555;
    }
    if (step == 3) {
      x = (x | x << 16) & 0x030000ff;
      x = (x | x << 8) & 0x0300f00f;
      x = (x | x << 4) & 0x030c30c3;
      return (x | x << 2) & 0x09249249;
    }
    if (step == 4) {
      x = (x | x << 12) & 0x000f000f;
      x = (x | x << 6) & 0x03030303;
      return (x | x << 3) & 0x11111111;
    }
    if (step == 1) return x;
    std::uint32_t wide = 0;
    for (unsigned bit = 0; bit * step < 30; ++bit) wide |= (x >> bit & 1) << (bit * step);
    return wide;
  }

  /// Undoes spread(x, 3), ignoring the bits in between.
  KMBENCH_HOST_DEVICE static constexpr std::uint32_t every_third(std::uint32_t x) {
    x &= 0x09249249;
    x = (x | x >> 2) & 0x030c30c3;
    x = (x | x >> 4) & 0x0300f00f;
    x = (x | x >> 8) & 0x030000ff;
    return (x | x >> 16) & 0x3ff;
  }
};

}  // namespace kmbench::engine
