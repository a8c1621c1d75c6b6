// The points and the centres, as the GPU's scorers read them.
#pragma once

#include <cstdint>

#include "library/distance/filter.hpp"

namespace kmbench::engine::gpu {

/// The table is padded to multiples of these, with centres that score infinity and columns of zeros.
inline constexpr unsigned centre_multiple = 64;
inline constexpr unsigned column_multiple = 4;

/// Every pointer is to device memory.
struct ScoreTable {
  Points points;
  unsigned k = 0;
  unsigned padded_k = 0;

  double scale = 1;  ///< this and the next two are the FilterFrame
  const double* offsets = nullptr;
  FilterBound bound;
  unsigned width = 0;               ///< how many columns the scorers read
  const unsigned* kept = nullptr;   ///< which
  const unsigned* slots = nullptr;  ///< for each column, its place among those; `width` if it has none
  float* scores = nullptr;          ///< [1 + kept column][padded_k]: the score's constant, then -2c

  unsigned steps = 0;               ///< of 16 columns, if the tensor cores score; otherwise 0
  float shrink = 1;                 ///< from the filter's units to those that float16 holds
  std::uint16_t* halves = nullptr;  ///< -2c again, as the tensor cores read it

  /// Where the high half of a centre's coordinate goes; the low half is four places on. Each lane's 16 bytes hold its
  /// share of eight centres and 16 columns.
  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t half_at(std::size_t j, unsigned c) const {
    return ((j / 8 * steps + c / 16) * 32 + j % 8 * 4 + c % 16 / 4) * 8 + c % 4;
  }
};

}  // namespace kmbench::engine::gpu
