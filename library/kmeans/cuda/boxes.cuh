// Two to four columns. Points that lie in order along a space-filling curve make small boxes, and most boxes have only
// one centre that can win anywhere in them. Such a box is not read at all unless its centre has changed, and the others
// are scored against their few candidates.
#pragma once

#include <cstdint>
#include <functional>

#include "library/core/cuda/gpu.hpp"
#include "library/core/cuda/launch.cuh"
#include "library/distance/filter.hpp"
#include "library/kmeans/cuda/strategies.hpp"

namespace kmbench::engine::gpu {

/// Bytes stay as they are, and the other types become those that they are converted in.
template <class T>
using Stored = std::conditional_t<sizeof(T) == 1, T, Converter<T>>;

template <unsigned D, class T>
using RowOf = Pack<Stored<T>, row_width(D)>;

/// A working copy of the points, in any order. It is fast if near ones lie together.
struct Rows {
  std::size_t n;
  Element type;                       ///< that the rows were made from
  cuda::Array<std::byte> values;      ///< RowOf<d, type>
  cuda::Array<std::uint16_t> labels;  ///< the result
  cuda::Array<double> weights;        ///< the job's, in the order of the rows, if it has any
  bool counted = false;               ///< the fourth float's bits count the points that the row stands for

  Rows(const Gpu& gpu, std::size_t count, std::size_t d, Element from)
      : n(count), type(from), values(gpu, count * row_bytes(d, from)), labels(gpu, count) {}
};

/// Whether the card can hold the job's centres and sums in shared memory.
bool fits_boxes(const Job& job);

/// Queues the kernels that write the job's labels from those of the rows, which they leave as they are.
using PlaceLabels = std::function<void(const Rows&)>;

std::unique_ptr<Assigner> box_assigner(const Job& job, Rows rows, PlaceLabels place);

}  // namespace kmbench::engine::gpu
