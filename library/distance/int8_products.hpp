// The CPU's exact products of 8-bit integers, one for each instruction set. Each takes 32 centres by 32 points.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "library/distance/int8.hpp"

namespace kmbench::engine::cpu {

inline constexpr std::size_t group_centres = 32;
inline constexpr std::size_t panel_points = 32;
/// Of a group or a panel, for each block of columns.
inline constexpr std::size_t block_bytes = group_centres * int8::block_columns;

/// A product may prefetch so far past its panel, where the next one lies.
inline constexpr std::size_t panel_lead = 2 * block_bytes;

/// What a product that adds in 16 bits asks of both rows, which are rounded more coarsely to meet it. One such sum
/// takes the first two, or the last two, of each four columns in a block. By Cauchy-Schwarz it is at most 181^2, which
/// fits.
struct Coarse {
  /// Of the 32 values in one sum.
  static constexpr int most_norm = 181;
  /// Of the magnitudes in an even column and the next, added. 255 times as much does not saturate 16 bits.
  static constexpr int most_pair = 128;
};

struct Operands {
  const std::int8_t* group;  ///< [block][centre][column]
  const std::int32_t* sums;  ///< of each centre's values
  const std::int8_t* panel;  ///< [four columns][point][column], aligned to 64 bytes
  std::size_t blocks;
};

struct Int8Product {
  const char* name = nullptr;
  /// Fills [centre][point], which is aligned to 64 bytes. No value is -128.
  void (*multiply)(const Operands&, std::int32_t* products) = nullptr;
  std::uint32_t flip = 0;  ///< the panel's words are to be given with these bits flipped
  double speed = 0;        ///< roughly, in multiplications a cycle
  bool is_coarse = false;
  void (*begin)() = nullptr;  ///< if there are these two, a thread calls them around its products
  void (*end)() = nullptr;
};

/// Those that this processor can run, within Highway's choice of instruction sets. The fastest is first.
std::vector<Int8Product> int8_products();

}  // namespace kmbench::engine::cpu
