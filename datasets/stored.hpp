// Numbers as binary files store them, and tables of them.
#pragma once

#include <cstddef>
#include <string_view>

#include "datasets/files.hpp"
#include "datasets/table.hpp"

namespace kmbench::data {

struct StoredType {
  char kind = 'f';  ///< NumPy's letter: b, u, i or f; or V, whose two bytes are a bfloat16
  std::size_t size = 0;
  bool big_endian = false;

  /// The element type that holds it: itself if it is one, else float32 or float64.
  [[nodiscard]] Element element() const;
  [[nodiscard]] double value_at(const char* at) const;
};

struct StoredArray {
  StoredType type;
  const char* first = nullptr;
  std::size_t n = 0;
  std::size_t d = 0;
  std::size_t row_step = 0;  ///< in bytes
  std::size_t column_step = 0;
};

/// The array where it lies in `file`, if it is row-major, aligned and of an element type; and otherwise a copy.
Table table_from(const StoredArray& array, const Blob& file, std::string_view name);

}  // namespace kmbench::data
