// Two to four columns. Points that lie in order along a space-filling curve make small boxes, and most boxes have only
// one centre that can win anywhere in them. Such a box is not read at all unless its centre has changed, and the others
// are scored against their few candidates.
#pragma once

#include <cstdint>

#include "impls/support/cuda.hpp"
#include "impls/tuned/cuda/strategies.hpp"

namespace kmbench::tuned::gpu {

/// Three columns are padded to four, so that a row is one load.
constexpr std::size_t row_width(std::size_t d) { return d == 3 ? 4 : d; }

/// A working copy of the points, in any order. It is fast if near ones lie together.
struct Rows {
  std::size_t n;
  cuda::Buffer<std::byte> values;      ///< rows of Converter<T>
  cuda::Buffer<std::uint16_t> labels;  ///< the result
  bool weighted = false;               ///< the fourth float's bits count the points that the row stands for

  Rows(std::size_t count, const Points& like)
      : n(count), values(count * row_width(like.d) * std::max(size_of(like.type), sizeof(float))), labels(count) {}
};

/// Runs the job's rounds on the rows. It queues `then`, which is to put the labels in their places, before it waits.
void cluster_rows(const Shard& job, const Resident& data, std::span<const ColumnRange> columns, const Rows& rows,
                  const std::function<void()>& then, KMeansAnswer& answer);

}  // namespace kmbench::tuned::gpu
