// What the formats of point clouds share. A point has named fields, of which x, y and z are read unless others are
// chosen.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "datasets/formats/collector.hpp"
#include "datasets/stored.hpp"
#include "datasets/text/lines.hpp"

namespace kmbench::data {

inline constexpr std::string_view not_coordinates = "only x, y and z are read, unless --columns says otherwise";

struct Field {
  std::string name;
  StoredType type;
  std::size_t offset = 0;  ///< of its first value, in bytes
  std::size_t step = 0;    ///< to the next point's
};

Collector cloud_collector(const InputFile& source, std::vector<std::string> names);

/// The next n lines that are not blank.
NamedTable read_text_cloud(const InputFile& source, std::span<const Field> fields, Lines& lines, std::size_t n);

/// Sets the offsets and steps of fields that follow each other in each point, and returns a point's bytes.
std::size_t interleave(std::span<Field> fields);

/// Throws InputError unless `bytes` hold n points of this size.
void require_points(const InputFile& source, std::size_t n, std::size_t point_bytes, std::size_t bytes);

/// From a body that holds all the fields' n values.
NamedTable read_binary_cloud(const InputFile& source, std::span<const Field> fields, std::string_view body,
                             std::size_t n);

}  // namespace kmbench::data
