// Prepared points on a GPU, and the passes over them that belong to no one algorithm.
#pragma once

#include "kmbench/kmeans.hpp"
#include "library/core/cuda/gpu.hpp"
#include "library/core/prepared.hpp"

namespace kmbench::engine::gpu {

using cuda::Gpu;

class DevicePoints final : public Prepared {
 public:
  DevicePoints(Gpu& gpu, const MatrixView& view, int threads);

  Points read(std::size_t first, std::size_t count, std::vector<std::byte>& room) const override;
  [[nodiscard]] std::vector<double> gather(std::span<const std::size_t> rows) const override;

 private:
  [[nodiscard]] std::vector<ColumnRange> scan(int threads) const override;
  void check(ValueRule rule) const override;

  Gpu& gpu_;
  cuda::Array<std::byte> copy_;
};

/// On the card, or streamed if they would leave too little of it to work in. Throws InputError if the view is too wide,
/// or is not in the memory that it names.
std::unique_ptr<Prepared> prepare_points(Gpu& gpu, const MatrixView& view, int threads);

// All the arrays below are in device memory.

/// One pass over floating-point data; none over whole-number types.
std::vector<ColumnRange> scan_columns(Gpu& gpu, const Points& points);

/// Queues a packed copy of `count` rows: those that `rows` lists, or with no list the first ones.
void copy_rows(const Gpu& gpu, const MatrixView& from, const std::size_t* rows, std::size_t count, std::byte* to);

/// Queues a copy in float32 or float64.
void widen_rows(const Gpu& gpu, const Points& from, void* to, Element type);

/// Queues a test that sets `*differ` if two arrays, of whole 16-bit words, are not the same.
void queue_comparison(const Gpu& gpu, const void* one, const void* other, std::size_t bytes, int* differ);

/// The first row with a value that breaks the rule; n if there is none.
std::size_t first_row_breaking(Gpu& gpu, const Points& points, ValueRule rule);

/// Queues each point's squared distance from its centre, by Adding::in_order or else Adding::interleaved.
void queue_distances(const Gpu& gpu, const Points& points, const double* centres, const Labels& labels, bool in_order,
                     double* distances);

/// Writes the rows at unit length. Returns the first row of zeros; n if there is none.
std::size_t scale_rows(Gpu& gpu, const Points& points, void* to);

}  // namespace kmbench::engine::gpu
