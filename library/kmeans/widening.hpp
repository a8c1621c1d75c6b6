// The k-means strategies for up to four columns are not compiled for float16 and bfloat16. They get a float32 copy,
// which holds the same values, and costs less than the sorting that they do anyway.
#pragma once

#include "kmbench/context.hpp"
#include "kmbench/shape.hpp"

namespace kmbench::engine {

constexpr bool is_widened(Element type, std::size_t d) { return is_half(type) && d <= 4; }

/// What the job needs in float32, with room for both forms of its points.
inline Needs widened_needs(Needs (*needs_on)(Backend, const Shape&), Backend backend, const Shape& shape) {
  Shape wide = shape;
  wide.type = Element::float32;
  Needs needs = needs_on(backend, wide);
  if (backend == Backend::cuda) {
    needs.device_bytes += shape.point_bytes();
  } else {
    needs.host_bytes += wide.point_bytes();
    if (needs.least_host_bytes) *needs.least_host_bytes += wide.point_bytes();
  }
  return needs;
}

}  // namespace kmbench::engine
