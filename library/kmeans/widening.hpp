// The k-means strategies for up to four columns are not compiled for float16 and bfloat16. They get a float32 copy,
// which holds the same values, and costs less than the sorting that they do anyway.
#pragma once

#include "kmbench/context.hpp"
#include "kmbench/shape.hpp"

namespace kmbench::engine {

constexpr bool is_widened(Element type, std::size_t d) { return is_half(type) && d <= 4; }

/// What the job needs on a copy of its points in another type, with room for both.
inline Needs needs_with_copy(Needs (*needs_on)(Backend, const Shape&), Backend backend, const Shape& shape,
                             Element type) {
  Shape wide = shape;
  wide.type = type;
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
