// Seeded jobs of many columns, of the kinds that break a scorer which shifts, rotates and rounds its rows.
#pragma once

#include <cstdint>

#include "bench/support/names.hpp"
#include "bench/verify/kmeans_input.hpp"

namespace kmbench::bench {

/// Most are `low_rank` with one thing changed. Whole-number types can hold those up to `far_start`.
enum class WideKind : std::uint8_t {
  low_rank,       ///< clusters that overlap in a space of a few dimensions, under a little noise
  crowded_start,  ///< the start is the k rows nearest the first, so the centres travel for many rounds
  noise,          ///< no structure, so that all distances are alike
  repeated,       ///< fewer distinct rows than centres
  constant,       ///< one row
  hollow,         ///< most rows are the mean, and the others are zero or mirror one another about it
  sparse,         ///< at most two values of a row are not zero, so that many distances tie
  far_start,      ///< some of the start is far away, up to the contract's limit
  far_points,     ///< some rows are far away, one of them in the start, and one value is netCDF's fill value
  unequal_norms,  ///< the rows' norms span 2^40
  huge_column,    ///< one column is a million times as wide as the others
  distant,        ///< so far from the origin that about eight bits tell the values apart
  small,          ///< squares underflow float32
  subnormal,      ///< float32 values, or the squares of float64 values, are subnormal
  huge,           ///< near the largest that the type and the contract allow
  many_limbs,     ///< a tenth of the values are up to 2^-120 of the rest
};
template <>
inline constexpr Words<16> words<WideKind>{
    "low rank",   "crowded start", "noise",       "repeated", "constant", "hollow",    "sparse", "far start",
    "far points", "unequal norms", "huge column", "distant",  "small",    "subnormal", "huge",   "many limbs"};

/// The points and the start. k may exceed n.
KMeansInput wide_input(WideKind kind, const Shape& shape, std::uint64_t seed);

/// Groups of centres, each of which is at nearly one distance from some of the points.
struct TiedGroups {
  std::size_t size = 2;  ///< centres in a group
  bool adjacent = true;  ///< a group's indices are consecutive, and not spread over all of k
  bool late = false;     ///< one more centre holds the points in the first round, and leaves them to the tie
};

/// There are as many groups as k holds. They take in turn the relative gaps 0, one unit in the last place, and 1e-2
/// down to 1e-15. With `integer_centroids` the centres are whole numbers, and every tie is exact.
KMeansInput tied_input(const TiedGroups& groups, const Shape& shape, std::uint64_t seed);

}  // namespace kmbench::bench
