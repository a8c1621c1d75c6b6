// Seeded tables of the kinds that break shortcuts.
#pragma once

#include <cstdint>
#include <string>

#include "bench/support/names.hpp"
#include "datasets/table.hpp"
#include "library/core/random.hpp"

namespace kmbench::bench {

enum class Awkward : std::uint8_t {
  blobs,
  uniform,
  ties,         ///< a small lattice
  duplicates,   ///< a few distinct rows
  sorted,       ///< along a line, in order
  offset,       ///< far from the origin
  near_ties,    ///< a lattice, each value moved by a few units in its last place
  outlier,      ///< one clump, and one point far away
  wide,         ///< the first column spans 1e-30 to 1e30
  flags,        ///< a few wide columns on a lattice, whose ties the narrow ones decide
  huge_offset,  ///< so far from the origin that few bits tell the points apart
  tiny,         ///< squares are subnormal or zero
};
template <>
inline constexpr Words<12> words<Awkward>{"blobs",     "uniform", "ties", "duplicates", "sorted",      "offset",
                                          "near ties", "outlier", "wide", "flags",      "huge offset", "tiny"};

/// Whether whole-number types can hold the kind.
constexpr bool suits_whole(Awkward kind) { return kind <= Awkward::sorted; }

constexpr Precision least_precision(Awkward kind) {
  if (suits_whole(kind)) return Precision::float32;
  return kind <= Awkward::flags ? Precision::float64 : Precision::exact;
}

data::Table awkward_table(Awkward kind, Element type, std::size_t n, std::size_t d, std::uint64_t seed);

template <class T>
T one_of(Random& random, std::initializer_list<T> choices) {
  return std::data(choices)[random.below(choices.size())];
}

}  // namespace kmbench::bench
