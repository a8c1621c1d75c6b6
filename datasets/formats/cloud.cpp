#include "datasets/formats/cloud.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "datasets/gaps.hpp"
#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"

namespace kmbench::data {
namespace {

std::vector<std::string> field_names(std::span<const Field> fields) {
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), &Field::name);
  return names;
}

/// A cloud of descriptors has no coordinates, and all its fields are read but PCD's padding.
std::vector<std::size_t> coordinates(std::span<const std::string> names) {
  std::vector<std::size_t> axes;
  std::vector<std::size_t> all;
  for (std::size_t c = 0; c < names.size(); ++c) {
    if (const std::string name = lower_case(names[c]); name == "x" || name == "y" || name == "z") axes.push_back(c);
    if (!names[c].empty()) all.push_back(c);
  }
  return axes.empty() ? all : axes;
}

}  // namespace

Collector cloud_collector(const InputFile& source, std::vector<std::string> names) {
  std::vector<std::size_t> usual = coordinates(names);
  return {source, std::move(names), std::move(usual)};
}

NamedTable read_text_cloud(const InputFile& source, std::span<const Field> fields, Lines& lines, std::size_t n) {
  require_short_lines(source);
  Collector collector = cloud_collector(source, field_names(fields));
  for (std::size_t i = 0; i < n; ++i) {
    const auto line = lines.next_filled('#');
    if (!line) source.fail(fmt::format("its header promises {} points, but only {} follow; it was cut short", n, i));
    collector.add(lines.number(), words_of(*line));
  }
  return std::move(collector).finish(not_coordinates);
}

std::size_t interleave(std::span<Field> fields) {
  std::size_t bytes = 0;
  for (Field& field : fields) field.offset = std::exchange(bytes, bytes + field.type.size);
  for (Field& field : fields) field.step = bytes;
  return bytes;
}

void require_points(const InputFile& source, std::size_t n, std::size_t point_bytes, std::size_t bytes) {
  if (n > bytes / point_bytes) {
    source.fail(fmt::format("its header promises {} points of {} bytes, but only {} bytes follow; it was cut short", n,
                            point_bytes, bytes));
  }
}

NamedTable read_binary_cloud(const InputFile& source, std::span<const Field> fields, std::string_view body,
                             std::size_t n) {
  if (n == 0) source.fail("it holds a header and no points");
  source.require_shape(n, fields.size());
  const std::vector<std::string> names = field_names(fields);
  ColumnChoice choice = choose_columns(source, names, coordinates(names));
  if (choice.columns.empty()) source.fail("its fields are all padding");
  std::erase_if(choice.unexplained, [&](std::size_t c) { return names[c].empty(); });
  const bool wide =
      std::ranges::any_of(choice.columns, [&](std::size_t c) { return fields[c].type.element() == Element::float64; });
  const Element type = wide ? Element::float64 : Element::float32;
  require_memory(static_cast<double>(n * choice.columns.size() * size_of(type)), source.name + ": reading it");
  NamedTable table{make_table(type, n, choice.columns.size(), [&](auto* x) {
    for (std::size_t i = 0; i < n; ++i) {
      for (const std::size_t c : choice.columns)
        *x++ = static_cast<Pointee<decltype(x)>>(fields[c].type.value_at(&body[fields[c].offset + i * fields[c].step]));
    }
  })};
  name_columns(table, source, names, choice, not_coordinates);
  settle_gaps(table, source, choice.columns);
  return table;
}

}  // namespace kmbench::data
