#include "datasets/limits.hpp"

#include <fmt/core.h>

#include <string>

#include "kmbench/error.hpp"
#include "kmbench/points.hpp"
#include "library/core/resources.hpp"

namespace kmbench::data {
namespace {

std::string in_words(double bytes) {
  return bytes < 1e9 ? fmt::format("{:.0f} MB", bytes / 1e6) : fmt::format("{:.1f} GB", bytes / 1e9);
}

}  // namespace

void require_memory(double bytes, std::string_view what) {
  if (bytes < 16e6) return;  // asking costs more than so small an allocation
  const auto left = static_cast<double>(usable_bytes());
  if (bytes <= left) return;
  throw InputError(fmt::format("{} needs {} of memory, and {} is free; use less data or a larger machine", what,
                               in_words(bytes), in_words(left)));
}

void require_shape(std::size_t n, std::size_t d) {
  if (n > max_points) throw InputError(fmt::format("it has {} points, and the limit is {}", n, max_points));
  if (d > max_columns) {
    throw InputError(fmt::format("it has {} columns, and the limit is {}; a point is a row", d, max_columns));
  }
}

}  // namespace kmbench::data
