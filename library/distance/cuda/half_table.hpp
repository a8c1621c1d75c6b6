// Rows rounded to float16, as half_scorer.cuh takes them.
#pragma once

#include <vector_types.h>

#include <cstddef>

namespace kmbench::engine::gpu::half {

/// A warp scores so many centres at once, and a problem's centres are padded to a multiple of it.
inline constexpr unsigned chunk = 32;
/// With more, the bound grows too wide.
inline constexpr std::size_t most_centres = 2048;
inline constexpr std::size_t most_columns = 1024;

struct Table {
  uint2* quads = nullptr;   ///< [row / 8][step][row % 8][4], each of four values
  float* norms = nullptr;   ///< squared, of the rounded rows
  float* errors = nullptr;  ///< at least the distance that rounding moved each row
  unsigned steps = 0;       ///< of 16 columns

  static constexpr unsigned steps_for(std::size_t d) { return static_cast<unsigned>((d + 15) / 16); }
  [[nodiscard]] constexpr std::size_t place(std::size_t row) const { return row / 8 * steps * 32 + row % 8 * 4; }
};

}  // namespace kmbench::engine::gpu::half
