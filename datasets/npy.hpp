// NumPy's .npy files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "datasets/files.hpp"
#include "datasets/stored.hpp"
#include "datasets/table.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::data {

inline bool is_npy(std::string_view bytes) { return bytes.starts_with("\x93NUMPY"); }

/// Reads one or two dimensions of any real type, byte order and memory order. A row-major array of an element type is
/// used where it lies; any other keeps its type, or becomes float32 or float64. NumPy has no bfloat16, so that is "V2",
/// two opaque bytes, as `numpy.save` writes the type of the ml_dtypes package.
/// Only rows [first, last) are touched, so the file may be larger than memory.
Table parse_npy(const Blob& file, std::string_view name, std::size_t first = 0, std::size_t last = SIZE_MAX);
inline Table read_npy(const fs::path& path) { return parse_npy(read_file(path), path.string()); }

/// The type and size of what `parse_npy` would give, from the header alone. It has no data.
Points npy_shape(const Blob& file, std::string_view name);

/// What goes before an array's bytes. Labels have one dimension, or two when `row` of them make a row.
std::string npy_header(const Points& points);
std::string npy_header(const Labels& labels, std::size_t row = 0);
std::string npy_header(StoredType type, std::size_t n, std::size_t columns = 0);

void write_npy(const fs::path& path, const Points& points, bool durable = true);
void write_npy(const fs::path& path, const Labels& labels, bool durable = true);

}  // namespace kmbench::data
