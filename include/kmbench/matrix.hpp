#pragma once

#include <cstddef>
#include <cstdint>

#include "kmbench/points.hpp"

namespace kmbench {

enum class Memory : std::uint8_t { host, device };

/// A borrowed table of n rows and d columns, wherever it lies. Nothing outside its rows is read.
struct MatrixView {
  const void* data = nullptr;
  Element type = Element::float64;
  std::size_t n = 0;
  std::size_t d = 0;
  std::size_t row_stride = 0;  ///< in elements, from one row to the next; 0 is d
  Memory memory = Memory::host;

  [[nodiscard]] std::size_t row_bytes() const { return d * size_of(type); }
  [[nodiscard]] std::size_t stride_bytes() const { return (row_stride != 0 ? row_stride : d) * size_of(type); }
};

inline MatrixView view_of(const Points& points) { return {points.data, points.type, points.n, points.d}; }

}  // namespace kmbench
