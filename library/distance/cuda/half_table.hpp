// Rows rounded to float16, as half_scorer.cuh takes them.
#pragma once

#include <bit>
#include <cstddef>

namespace kmbench::engine::gpu::half {

/// A warp scores so many centres at once, and a problem's centres are padded to a multiple of it.
inline constexpr unsigned chunk = 16;
/// With more, the bound grows too wide.
inline constexpr std::size_t most_centres = 2048;
inline constexpr std::size_t most_columns = 1024;

/// The scorer takes 16 columns in a step, and holds up to this many steps of its points in registers.
inline constexpr unsigned most_held_steps = 8;

constexpr unsigned steps_for(std::size_t d) {
  const auto steps = static_cast<unsigned>((d + 15) / 16);
  return steps <= most_held_steps ? std::bit_ceil(steps)
                                  : (steps + most_held_steps - 1) / most_held_steps * most_held_steps;
}

struct alignas(8) Terms {
  float norm;   ///< squared, of the rounded row
  float error;  ///< at least the distance that rounding moved it
};

struct Table {
  /// Each holds two values. Points are [row / 8][step][row % 8][8], and centres as the matrix instruction takes them.
  unsigned* words = nullptr;
  Terms* terms = nullptr;
  unsigned steps = 0;
};

}  // namespace kmbench::engine::gpu::half
