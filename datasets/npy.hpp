// NumPy's .npy files.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "datasets/files.hpp"
#include "datasets/table.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::data {

inline bool is_npy(std::string_view bytes) { return bytes.starts_with("\x93NUMPY"); }

/// Reads one or two dimensions of any real type, byte order and memory order. A row-major array of one of the four
/// element types is used where it lies; any other becomes the narrowest element type that holds its type's values.
Table parse_npy(const Blob& file, std::string_view name);
inline Table read_npy(const fs::path& path) { return parse_npy(read_file(path), path.string()); }

void write_npy(const fs::path& path, const Points& points, bool durable = true);
void write_npy(const fs::path& path, const Labels& labels, bool durable = true);

}  // namespace kmbench::data
