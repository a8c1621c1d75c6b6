// The int8 scorers' packing and error bound. One product of 8-bit integers gives a lower and an upper bound on every
// distance, which leave most points one or two candidates. The product is exact on any hardware.
//
// Packing. A row is scaled by a power of two, shifted by a common offset and rounded to float32. Each block of 64
// columns is then given fixed signs and rotated by the Walsh-Hadamard transform, which keeps distances and evens out
// the columns. Call the result y for a point and z for a centre. They are rounded to y' = s p and z' = t c, where s and
// t are the rows' own steps and p and c are whole numbers within 127.
//
// The rounding to int8. By Cauchy-Schwarz, with e = |y - y'|,
//
//     |y.z - y'.z'| <= e |z| + (|y| + e) |z - z'| <= t (e A + (|y| + e) B) = t E / 2.
//
// A centre's step is chosen so that |z| <= t A for a constant A, and B is the greatest |z - z'| / t that any centre has
// had. So E depends on the point alone, and a far centre does not loosen the bound on the others.
//
// The rounding in float32. Let u = 2^-24, N = |y|^2 + |z|^2, and D be the true squared distance. The shift and the six
// stages of the rotation move a row by at most 8 u of its norm, and so D by 32 u N. Dividing by the steps adds 8 u N.
// The norms are summed in float32 over at most 64 terms, and then in float64, which adds 66 u N. The conversion of p.c
// and the steps below add 16 u N, and a few u of t E, for which E is raised by 2^-10. With gamma = 256 u,
//
//     lower = (1 - gamma) N - tiny - t (2 s p.c + E) <= D <= lower + 2 t E + 3 gamma N + 3 tiny = upper.
//
// Shifted values stay below 2^50 and d is at most 2^16, so nothing overflows, in float32 or in int32. No step is below
// 2^-60, and all that underflows is within `tiny`.
//
// Bounds on distances, as against their squares, keep a relative margin of 2^-22. The contract's own float64 is off by
// under 2^-36, so a centre whose lower bound exceeds another's upper bound loses by the contract too.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>

#include "library/core/exact_sum.hpp"

namespace kmbench::engine::int8 {

inline constexpr unsigned block_columns = 64;
/// Bit c is set if a block's column c is negated. Without signs, a row of equal values would rotate into one column.
inline constexpr std::uint64_t signs = 0x9e37'79b9'7f4a'7c15;

constexpr std::size_t padded_columns(std::size_t d) { return (d + block_columns - 1) / block_columns * block_columns; }

inline constexpr std::size_t most_columns = std::size_t{1} << 16;
/// A key has room for so many indices.
inline constexpr std::size_t most_centres = std::size_t{1} << 22;
/// The bound holds for rows that are shorter than this, once they are scaled and shifted. One that was clamped is not.
inline constexpr float longest_row = 0x1p46F;

inline constexpr float gamma = 0x1p-16F;
inline constexpr float tiny = 0x1p-100F;
inline constexpr float least_step = 0x1p-60F;

/// The power of two that brings the points below 2^30. It is at most 2^90, so that `tiny` also covers the squares that
/// underflow in the contract's float64.
inline double scale_for(std::span<const ColumnRange> columns) { return std::ldexp(1.0, 30 - high_of(columns)); }

/// A column's offset is the median of the means of 32 groups of rows, which a few outliers do not move. The bound is
/// tightest if it is much nearer to the points' mean than the centres are, so the groups take a sixteenth of the rows.
struct OffsetSample {
  static constexpr unsigned groups = 32;

  std::size_t step;
  unsigned members;

  static OffsetSample of_points(std::size_t n) {
    const std::size_t members =
        std::clamp<std::size_t>(n / groups / 16, std::min<std::size_t>(n / groups + 1, 16), 2048);
    return {n / (members * groups) + (n < members * groups ? 1 : 0), static_cast<unsigned>(members)};
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t row(unsigned group, unsigned member, std::size_t n) const {
    const std::size_t place = (std::size_t{member} * groups + group) * step;
    return place < n ? place : place % n;
  }
};

/// An order of n rows in which any first few are spread over the whole table, however that is sorted.
struct Scatter {
  std::uint64_t n;
  std::uint64_t step;  ///< near the golden section of n, and with no factor in common

  static Scatter of_rows(std::size_t n) {
    auto step = static_cast<std::uint64_t>(0.6180339887 * static_cast<double>(n));
    while (std::gcd(step, std::uint64_t{n}) != 1) ++step;
    return {n, step};
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE unsigned row(std::uint64_t place) const {
    return static_cast<unsigned>(place * step % n);
  }
};

/// A lower bound, with a centre's index in place of its last bits. Keys are in the order of their bounds, but for the
/// negative ones, which all count as zero.
using Key = std::int32_t;
/// This and any greater key stand for no centre. Its bound is 2^127.
inline constexpr Key no_key = 0x7f00'0000;
/// A scorer returns so many keys for each point, and one bound for all the other centres.
inline constexpr unsigned shortlist_size = 16;

KMBENCH_HOST_DEVICE inline Key key_bits(float bound) {
  Key bits = 0;
  memcpy(&bits, &bound, sizeof bits);
  return bits;
}

KMBENCH_HOST_DEVICE inline float bound_bits(Key bits) {
  float bound = 0;
  memcpy(&bound, &bits, sizeof bound);
  return bound;
}

struct Keys {
  Key index_mask = 0;

  /// A tile's 128 places always have room.
  static Keys for_centres(std::size_t k) {
    return {static_cast<Key>(std::max<std::size_t>(128, std::bit_ceil(k)) - 1)};
  }

  [[nodiscard]] KMBENCH_HOST_DEVICE Key make(float bound, unsigned index) const {
    return (key_bits(bound) & ~index_mask) | static_cast<Key>(index);
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE unsigned index(Key key) const { return static_cast<unsigned>(key & index_mask); }
  [[nodiscard]] KMBENCH_HOST_DEVICE float floor(Key key) const { return bound_bits(key < 0 ? 0 : key & ~index_mask); }
  /// At least the bound that the key was made from.
  [[nodiscard]] KMBENCH_HOST_DEVICE float ceiling(Key key) const { return bound_bits(key < 0 ? 0 : key | index_mask); }
};

/// Within 2 u. A GPU's correctly rounded root takes ten times the instructions.
KMBENCH_HOST_DEVICE inline float root(float square) {
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.f32 %0, %0;" : "+f"(square));
  return square;
#else
  return sqrtf(square);
#endif
}

/// From bounds on a squared distance to bounds on the distance, and back.
KMBENCH_HOST_DEVICE inline float root_below(float square) { return root(square) * (1 - 0x1p-21F); }
KMBENCH_HOST_DEVICE inline float root_above(float square) { return root(square) * (1 + 0x1p-21F); }
KMBENCH_HOST_DEVICE inline float square_above(float root) { return root * root * (1 + 0x1p-21F); }

/// At least the scaled distance, from a squared distance in float64.
KMBENCH_HOST_DEVICE inline float radius_of(double square, double scale) {
  return static_cast<float>(sqrt(square) * scale * (1 + 0x1p-20));
}

/// From a key on a squared distance to one on the distance. Such a key is never negative, nor above `no_key`.
KMBENCH_HOST_DEVICE inline Key to_distance(const Keys& keys, Key squared, unsigned centre) {
  const Key rooted = keys.make(root_below(keys.floor(squared)), centre);
  return squared < no_key ? rooted : no_key;
}

/// What goes with a point's shortlist.
struct alignas(8) Limits {
  float upper;  ///< at least the distance to the nearest centre
  float rest;   ///< at most the distance to any centre that is not listed
};

/// What packing keeps of a point.
struct PointTerms {
  float step;
  float residual;  ///< e
  float squares;   ///< |y|^2

  /// A query can lie too far from a table for the bound to hold. Its terms may then not even be numbers.
  [[nodiscard]] KMBENCH_HOST_DEVICE bool is_in_range() const { return squares < longest_row * longest_row; }
};

/// And of a centre. The default is for the places that pad a table, which score as no centre.
struct alignas(8) CentreTerms {
  float step = 0;
  float constant = 0x1p127F;  ///< (1 - gamma) |z|^2
};

/// A point's part of the bound.
struct PointBound {
  float twice_step;
  float error;     ///< E
  float constant;  ///< (1 - gamma) |y|^2 - tiny

  [[nodiscard]] KMBENCH_HOST_DEVICE float lower(std::int32_t product, const CentreTerms& centre) const {
    return fmaf(fmaf(static_cast<float>(product), twice_step, error), -centre.step, centre.constant) + constant;
  }
  /// At least the distance to a centre, from at least its `lower`.
  [[nodiscard]] KMBENCH_HOST_DEVICE float upper_distance(float square, const CentreTerms& centre) const {
    return root_above(square + 2 * centre.step * error + 3 * gamma * (constant + centre.constant) + 4 * tiny);
  }
};

struct Bound {
  float norm_steps = 0;      ///< A
  float residual_steps = 0;  ///< B

  /// A rotated row's greatest value is about 3.2 times its root mean square.
  static Bound for_columns(std::size_t d) { return {127 / 3.2F * std::sqrt(static_cast<float>(padded_columns(d))), 0}; }

  [[nodiscard]] KMBENCH_HOST_DEVICE static float point_step(float greatest) {
    return fmaxf(greatest / 127, least_step);
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE float centre_step(float greatest, float squares) const {
    return fmaxf(point_step(greatest), sqrtf(squares) / norm_steps);
  }

  [[nodiscard]] KMBENCH_HOST_DEVICE PointBound of(const PointTerms& point) const {
    const float half = point.residual * norm_steps + (root(point.squares) + point.residual) * residual_steps;
    return {2 * point.step, half * (2 + 0x1p-9F), (1 - gamma) * point.squares - tiny};
  }
};

/// Bounds on a distance, from a recheck.
struct Rechecked {
  float lower;
  float upper;
};

/// The nearest so far of a point's rechecked candidates, which may come in any order.
struct Contest {
  unsigned nearest = 0;
  Rechecked bounds{INFINITY, INFINITY};

  /// Whether only the contract's own formula can tell a centre with these bounds from the nearest.
  [[nodiscard]] KMBENCH_HOST_DEVICE bool overlaps(Rechecked own) const {
    return own.lower <= bounds.upper && own.upper >= bounds.lower;
  }
  /// `wins_overlap` is that formula's verdict, if it was needed.
  KMBENCH_HOST_DEVICE void enter(unsigned j, Rechecked own, bool wins_overlap) {
    if (!wins_overlap && own.upper >= bounds.lower) return;
    nearest = j;
    bounds = own;
  }
};

}  // namespace kmbench::engine::int8
