// From a cell's place along the Morton curve to its place along the Hilbert curve, which never jumps, so that runs of
// cells have tighter boxes. The recurrence is that of Hamilton and Rau-Chaplin (2008).
#pragma once

#include <array>
#include <cstdint>

#include "library/core/cell_grid.hpp"

namespace kmbench::engine {

/// How the curve lies in the current cube.
template <unsigned Axes>
struct HilbertState {
  unsigned entry = 0;
  unsigned direction = 0;

  /// Takes `levels` more digits of a Morton key, highest first, and returns the Hilbert key's.
  KMBENCH_HOST_DEVICE constexpr std::uint32_t descend(std::uint32_t morton, unsigned levels) {
    constexpr unsigned all = (1U << Axes) - 1;
    std::uint32_t key = 0;
    while (levels-- > 0) {
      const unsigned turn = direction + 1;
      const unsigned corner = (morton >> (levels * Axes) & all) ^ entry;
      const unsigned gray = (corner >> turn | corner << (Axes - turn)) & all;
      const unsigned step = gray ^ gray >> 1 ^ gray >> 2;
      const unsigned even = step == 0 ? 0 : (step - 1) & ~1U;
      const unsigned inner = even ^ even >> 1;
      entry ^= (inner << turn | inner >> (Axes - turn)) & all;
      const unsigned odd = step == 0 ? 0 : (step - 1) | 1;
      direction = (turn + (odd & 1) + ((odd & 3) == 3 ? 1 : 0) + (odd == 7 ? 1 : 0)) % Axes;
      key = key << Axes | step;
    }
    return key;
  }
};

/// Six bits at a time: entry [state][bits] holds the next state above the six Hilbert bits.
template <unsigned Axes>
constexpr auto hilbert_table() {
  std::array<std::uint16_t, std::size_t{64} * (Axes << Axes)> table{};
  for (unsigned at = 0; at < table.size(); ++at) {
    HilbertState<Axes> state{at / 64 / Axes, at / 64 % Axes};
    const std::uint32_t key = state.descend(at % 64, 6 / Axes);
    table.at(at) = static_cast<std::uint16_t>((state.entry * Axes + state.direction) * 64 + key);
  }
  return table;
}

inline constexpr auto hilbert_table_2d = hilbert_table<2>();
inline constexpr auto hilbert_table_3d = hilbert_table<3>();

/// `table` holds a `hilbert_table()`.
KMBENCH_HOST_DEVICE inline std::uint32_t look_up_hilbert(std::uint32_t morton, unsigned key_bits,
                                                         const std::uint16_t* table) {
  std::uint32_t key = 0;
  for (unsigned digit = (key_bits + 5) / 6, found = 0; digit-- > 0;) {
    found = table[(found & ~63U) | (morton >> (6 * digit) & 63)];
    key = key << 6 | (found & 63);
  }
  return key;
}

/// A key of the grid has as many bits on either curve. Beyond three axes it stays on Morton's.
KMBENCH_HOST_DEVICE inline std::uint32_t hilbert_key(std::uint32_t morton, const CellGrid& grid) {
  if (grid.axes != 2 && grid.axes != 3) return morton;
#ifdef __CUDA_ARCH__
  return grid.axes == 2 ? HilbertState<2>().descend(morton, grid.bits) : HilbertState<3>().descend(morton, grid.bits);
#else
  return look_up_hilbert(morton, grid.key_bits(), grid.axes == 2 ? hilbert_table_2d.data() : hilbert_table_3d.data());
#endif
}

}  // namespace kmbench::engine
