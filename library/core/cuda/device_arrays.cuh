// Points and labels on the GPU, for kernels that are not worth compiling once per element and label type.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kmbench/kmeans.hpp"

namespace kmbench::cuda {

/// Points::visit, for kernels.
template <class F>
__device__ __forceinline__ auto visit(const Points& points, const F& f) {
  switch (points.type) {
#define KMBENCH_ROW(name, T) \
  case Element::name: return f(static_cast<const T*>(points.data));
    KMBENCH_ELEMENTS(KMBENCH_ROW)
#undef KMBENCH_ROW
  }
  __builtin_unreachable();
}

__device__ inline double element(const Points& points, std::size_t index) {
  return visit(points, [=](const auto* x) { return static_cast<double>(x[index]); });
}

__device__ inline unsigned get_label(const Labels& labels, std::size_t i) {
  if (labels.width == 1) return static_cast<const std::uint8_t*>(labels.data)[i];
  if (labels.width == 2) return static_cast<const std::uint16_t*>(labels.data)[i];
  return static_cast<const std::uint32_t*>(labels.data)[i];
}

__device__ inline void set_label(const Labels& labels, std::size_t i, unsigned label) {
  if (labels.width == 1) {
    static_cast<std::uint8_t*>(labels.data)[i] = static_cast<std::uint8_t>(label);
  } else if (labels.width == 2) {
    static_cast<std::uint16_t*>(labels.data)[i] = static_cast<std::uint16_t>(label);
  } else {
    static_cast<std::uint32_t*>(labels.data)[i] = label;
  }
}

/// This thread's place in a one-dimensional grid, and the grid's size.
__device__ inline std::size_t thread_index() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline std::size_t thread_count() { return std::size_t{gridDim.x} * blockDim.x; }

}  // namespace kmbench::cuda
