#pragma once

#include <cstddef>
#include <cstdint>

#include "kmbench/points.hpp"

namespace kmbench {

enum class Memory : std::uint8_t { host, device };

/// The indices of compressed sparse rows (CSR), as signed integers of 4 or 8 bytes.
struct SparseIndices {
  const void* row_starts = nullptr;  ///< n + 1; null for a dense table
  const void* columns = nullptr;  ///< one for each stored value, in any order. The values of a repeated one are added.
  std::size_t stored = 0;         ///< how many columns and values there are
  std::size_t width = 4;
};

/// A borrowed table of n rows and d columns, wherever it lies. Nothing outside its rows is read.
struct MatrixView {
  const void* data = nullptr;
  Element type = Element::float64;
  std::size_t n = 0;
  std::size_t d = 0;
  std::size_t row_stride = 0;  ///< in elements, from one row to the next; 0 is d
  Memory memory = Memory::host;
  SparseIndices sparse{};  ///< with these, `data` is the stored values, in float32 or float64 and in host memory

  [[nodiscard]] bool is_sparse() const { return sparse.row_starts != nullptr; }
  [[nodiscard]] std::size_t row_bytes() const { return d * size_of(type); }
  [[nodiscard]] std::size_t stride_bytes() const { return (row_stride != 0 ? row_stride : d) * size_of(type); }
};

inline MatrixView view_of(const Points& points) { return {points.data, points.type, points.n, points.d}; }

}  // namespace kmbench
