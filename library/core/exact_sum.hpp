// Exact sums in 64-bit integers, on the host and on the GPU.
//
// Every value of a column is a whole multiple of one power of two. Cut into limbs of `width` bits, values add without
// rounding and in any order, so threads, blocks and ranks agree, and a point that changes cluster is simply taken from
// one sum and added to another.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <vector>

#include "kmbench/kmeans.hpp"
#include "library/core/host_device.hpp"

namespace kmbench::engine {

__extension__ using Int128 = __int128;

/// What a scan of one column finds. A NaN counts as a maximum of infinity.
struct ColumnRange {
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double finest = std::numeric_limits<double>::infinity();  ///< the least worth of a set bit; infinite if all are 0

  KMBENCH_HOST_DEVICE void merge(const ColumnRange& other) {
    min = other.min < min ? other.min : min;
    max = other.max > max ? other.max : max;
    finest = other.finest < finest ? other.finest : finest;
  }
  [[nodiscard]] bool is_finite() const { return min >= -max_magnitude && max <= max_magnitude; }

  /// Every value is a multiple of 2^low(), and below 2^high() in magnitude.
  [[nodiscard]] int low() const { return std::isinf(finest) ? 0 : std::ilogb(finest); }
  [[nodiscard]] int high() const { return std::isinf(finest) ? 0 : std::ilogb(std::max(-min, max)) + 1; }
};

/// The scorers scale their rows as if some value were at least as large as 2^least_high.
inline constexpr int least_high = -60;

/// The greatest `high()` of the columns, and at least `least_high`.
inline int high_of(std::span<const ColumnRange> columns) {
  int high = least_high;
  for (const ColumnRange& column : columns) high = std::max(high, column.high());
  return high;
}

/// The range of a whole-number type, which needs no scan.
template <std::unsigned_integral T>
ColumnRange range_of_type() {
  return {0, std::numeric_limits<T>::max(), 1};
}

inline constexpr int top_exponent = 333;  // 1e100 < 2^333
inline constexpr int weight_exponent = 300;
static_assert(weight_scale == 0x1p300);
/// Of a scaled weight times a value, if that does not underflow.
inline constexpr int most_product_bits = 2 * top_exponent + weight_exponent + 1074;
inline constexpr int max_limbs = 68;  // at 31 bits a limb, those or any float64's

/// Limb l of a column counts units of 2^(base + width * l). All columns share the count and the width.
struct LimbFormat {
  int count = 1;
  int width = 50;
};

/// A limb of one value is at most 2^width, so n of them stay below 2^62. The cap of 50 is for `take_limb`.
constexpr int limb_width(std::size_t n) { return std::min(50, 62 - static_cast<int>(std::bit_width(n))); }

/// The most limbs that n values of a type can need.
inline std::size_t worst_limb_count(Element type, std::size_t n, bool weighted = false) {
  const int bits = weighted ? most_product_bits : Points{nullptr, type}.visit([](const auto* typed) {
    using Limits = std::numeric_limits<Pointee<decltype(typed)>>;
    static_assert(Limits::is_specialized);
    return std::min(Limits::max_exponent, top_exponent) - Limits::min_exponent + Limits::digits;
  });
  const int count = (bits + limb_width(n) - 1) / limb_width(n);
  return static_cast<std::size_t>(count);
}

KMBENCH_HOST_DEVICE inline std::int64_t bits_of(double x) {
  std::int64_t bits = 0;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

KMBENCH_HOST_DEVICE inline double from_bits(std::int64_t bits) {
  double x = 0;
  memcpy(&x, &bits, sizeof x);
  return x;
}

/// Numbers float64 values in their order, with no gaps; -0 and 0 share a number.
KMBENCH_HOST_DEVICE inline std::int64_t ordinal_of(double x) { return x < 0 ? -bits_of(-x) : bits_of(x + 0.0); }
KMBENCH_HOST_DEVICE inline double from_ordinal(std::int64_t i) { return i < 0 ? -from_bits(-i) : from_bits(i); }

/// Takes the nearest multiple of 2^e out of `rest` and returns it in units of 2^e, given anchor = 1.5 * 2^(e + 52).
/// As |rest| <= 2^(e + 50), the sum stays in the anchor's binade, where float64 steps by 2^e: so the sum rounds `rest`
/// to such a multiple, its bits count the steps, and both subtractions are exact. Take the highest limb first.
KMBENCH_HOST_DEVICE inline std::int64_t take_limb(double& rest, double anchor) {
  const double shifted = rest + anchor;
  rest -= shifted - anchor;
  return bits_of(shifted) - bits_of(anchor);
}

/// value * 2^exponent, rounded once to the nearest float64. That needs the exponent to be at least -1074, or the result
/// to be a normal number, so that the scaling at the end is exact.
KMBENCH_HOST_DEVICE inline double round_scaled(Int128 value, int exponent) {
  // Nearly always the value is two float64 halves, whose sum rounds just once, and the scale is a normal number.
  constexpr std::int64_t half = std::int64_t{1} << 52;
  if (const Int128 high = value >> 52; high > -half && high < half && exponent >= -1022) {
    const auto low = static_cast<std::int64_t>(value & (half - 1));
    const double sum = static_cast<double>(static_cast<std::int64_t>(high)) * half + static_cast<double>(low);
    return sum * from_bits((exponent + 1023) * half);
  }
  // Rounding to odd first, at 55 bits or more, cannot change the final rounding.
  for (; value != static_cast<std::int64_t>(value); exponent += 8) value = (value >> 8) | ((value & 0xff) != 0 ? 1 : 0);
  return ldexp(static_cast<double>(static_cast<std::int64_t>(value)), exponent);
}

/// The sum that limbs[0], limbs[stride], ... stand for, rounded once.
KMBENCH_HOST_DEVICE inline double round_limbs(const std::int64_t* limbs, std::size_t stride, LimbFormat format,
                                              int base) {
  const Int128 radix = Int128{1} << format.width;
  if (format.count == 1) return round_scaled(limbs[0], base);
  if (format.count == 2) return round_scaled(limbs[stride] * radix + limbs[0], base);

  // Bring limbs down until there are 56 bits. Of the rest, only their carry matters, and whether anything is left.
  constexpr Int128 enough = Int128{1} << 56;
  Int128 top = 0;
  auto left = static_cast<std::size_t>(format.count);
  while (left > 0 && top > -enough && top < enough) top = top * radix + limbs[--left * stride];
  Int128 carry = 0;
  bool inexact = false;
  for (std::size_t limb = 0; limb < left; ++limb) {
    carry += limbs[limb * stride];
    inexact |= (carry & (radix - 1)) != 0;
    carry >>= format.width;
  }
  return round_scaled((top + carry) | (inexact ? 1 : 0), base + format.width * static_cast<int>(left));
}

/// A cluster's sums are [limb][column], and then its mass: the count of its points, or the limbs of their weight.
struct SumShape {
  std::size_t d = 0;
  LimbFormat format;
  LimbFormat mass_format;
  int mass_base = 0;
  /// A scaled weight times a value may have bits below 2^-1074. Only `cut_row` and `mean` can then be used.
  bool has_tiny_products = false;

  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t mass_at() const { return static_cast<std::size_t>(format.count) * d; }
  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t stride() const {
    return mass_at() + static_cast<std::size_t>(mass_format.count);
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE double mass(const std::int64_t* sums) const {
    return round_limbs(sums + mass_at(), 1, mass_format, mass_base);
  }

  /// Of the column whose lowest limb this is, from its base and its cluster's mass, which is not 0.
  [[nodiscard]] KMBENCH_HOST_DEVICE double mean(const std::int64_t* limb, int base, double mass) const {
    if (!has_tiny_products) return round_limbs(limb, d, format, base) / mass;
    // With the mass near 2^600, the sum neither overflows nor, unless the mean is 0, underflows.
    const int scale = 600 - ilogb(mass);
    return round_limbs(limb, d, format, base + scale) / ldexp(mass, scale);
  }

  /// These call add(place, limb) for a weighted point's part in the sums. A product is two float64 values, exactly.
  template <class Add>
  [[gnu::always_inline]] KMBENCH_HOST_DEVICE void cut_product(double weight, double value, std::size_t column,
                                                              const double* anchors, const Add& add) const {
    const double scaled = weight * weight_scale;
    double high = scaled * value;
    double low = fma(scaled, value, -high);
    for (std::size_t at = mass_at() + column; at >= d && (high != 0 || low != 0);) {
      at -= d;
      add(at, static_cast<std::uint64_t>(take_limb(high, anchors[at]) + take_limb(low, anchors[at])));
    }
  }
  template <class Add>
  [[gnu::always_inline]] KMBENCH_HOST_DEVICE void cut_weight(double weight, const double* anchors,
                                                             const Add& add) const {
    double rest = weight * weight_scale;
    for (std::size_t at = stride(); at > mass_at() && rest != 0;) {
      --at;
      add(at, static_cast<std::uint64_t>(take_limb(rest, anchors[at])));
    }
  }
};

/// The exact sum of any float64 values that are not negative, in limbs of 32 bits from 2^-1074 on.
struct WideSum {
  std::array<std::uint64_t, max_limbs> limbs{};

  /// A value's three digits, and the place of the lowest.
  struct Digits {
    unsigned place;
    Int128 all;

    KMBENCH_HOST_DEVICE explicit Digits(double value) {
      const auto bits = static_cast<std::uint64_t>(bits_of(value + 0.0));
      const std::uint64_t shift = bits >> 52 > 0 ? (bits >> 52) - 1 : 0;
      place = static_cast<unsigned>(shift / 32);
      all = Int128{bits - (shift << 52)} << (shift % 32);
    }
    KMBENCH_HOST_DEVICE std::uint32_t operator[](unsigned at) const {
      return static_cast<std::uint32_t>(all >> (32 * at));
    }
  };

  void add(double value) {
    const Digits digits(value);
    for (unsigned at = 0; at < 3; ++at) limbs[digits.place + at] += digits[at];
  }

  void add(const WideSum& other) {
    for (std::size_t at = 0; at < limbs.size(); ++at) limbs[at] += other.limbs[at];
  }

  [[nodiscard]] double rounded() const { return rounded(reinterpret_cast<const std::int64_t*>(limbs.data())); }
  KMBENCH_HOST_DEVICE static double rounded(const std::int64_t* all) {
    return round_limbs(all, 1, {max_limbs, 32}, -1074);
  }
};

/// How to cut each column of one table into limbs.
struct SumLayout : SumShape {
  std::vector<int> bases;       ///< one for each column
  std::vector<double> anchors;  ///< for `take_limb`, in the places of the sums; a count has none

  /// With the range of the weights, it is for weighted points.
  SumLayout(std::span<const ColumnRange> columns, std::size_t n, const ColumnRange* weights = nullptr)
      : SumShape{columns.size(), {1, limb_width(n)}, {1, limb_width(n)}} {
    const int up = weights != nullptr ? weights->high() + weight_exponent : 0;
    const int down = weights != nullptr ? weights->low() + weight_exponent : 0;
    std::vector<std::pair<int, int>> spans(d);
    for (std::size_t c = 0; c < d; ++c) {
      const auto [low, high] = spans[c] = {columns[c].low() + down, columns[c].high() + up};
      has_tiny_products |= low < -1074;
      widen(format, low, high);
    }
    anchors.reserve(mass_at());
    for (const auto& [low, high] : spans) bases.push_back(base_for(format, low, high));
    for (int limb = 0; limb < format.count; ++limb) {
      for (const int base : bases) add_anchor(base, limb);
    }
    if (weights == nullptr) return;
    widen(mass_format, down, up);
    mass_base = base_for(mass_format, down, up);
    for (int limb = 0; limb < mass_format.count; ++limb) add_anchor(mass_base, limb);
  }

  [[nodiscard]] bool is_weighted() const { return anchors.size() > mass_at(); }

  /// Calls add(place, limb) for one point's part in the sums. The weight counts only if the layout is weighted.
  template <class T, class Add>
  void cut_row(double weight, const T* values, const Add& add) const {
    for (std::size_t c = 0; c < d; ++c) cut_value(weight, values[c], c, add);
    cut_mass(weight, add);
  }

  /// The same for one of its values, and for its mass.
  template <class Add>
  void cut_value(double weight, double value, std::size_t column, const Add& add) const {
    if (has_tiny_products) return cut_in_integers(weight * weight_scale, value, column, add);
    if (is_weighted()) return cut_product(weight, value, column, anchors.data(), add);
    for (std::size_t at = mass_at() + column; at >= d;) {
      at -= d;
      add(at, static_cast<std::uint64_t>(take_limb(value, anchors[at])));
    }
  }
  template <class Add>
  void cut_mass(double weight, const Add& add) const {
    is_weighted() ? cut_weight(weight, anchors.data(), add) : add(mass_at(), std::uint64_t{1});
  }

 private:
  /// `cut_product` with the factors' significands multiplied as integers, which cannot underflow.
  template <class Add>
  void cut_in_integers(double scaled_weight, double value, std::size_t column, const Add& add) const {
    if (scaled_weight == 0 || value == 0) return;
    Int128 rest = 1;
    int place = -bases[column];  // of the product's lowest bit
    for (const double factor : {scaled_weight, std::abs(value)}) {
      const int exponent = std::ilogb(factor) - 52;
      const auto significand = static_cast<std::uint64_t>(std::ldexp(factor, -exponent));
      rest *= significand >> std::countr_zero(significand);
      place += exponent + std::countr_zero(significand);
    }
    std::size_t at = static_cast<std::size_t>(place / format.width) * d + column;
    for (int shift = place % format.width; rest != 0; at += d, shift = 0) {
      const auto limb = static_cast<std::uint64_t>(rest & ((Int128{1} << (format.width - shift)) - 1)) << shift;
      add(at, value < 0 ? -limb : limb);
      rest >>= format.width - shift;
    }
  }

  static void widen(LimbFormat& limbs, int low, int high) {
    limbs.count = std::max(limbs.count, (high - low + limbs.width - 1) / limbs.width);
  }
  /// Spare bits go below the values. Then no anchor overflows, and most values lie in the highest limb alone.
  static int base_for(LimbFormat limbs, int low, int high) {
    return limbs.count == 1 ? low : std::max(high - limbs.width * limbs.count, std::min(low, -1074));
  }
  void add_anchor(int base, int limb) { anchors.push_back(std::ldexp(1.5, base + format.width * limb + 52)); }
};

}  // namespace kmbench::engine
