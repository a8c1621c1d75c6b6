// The kernels behind the GPU's RowKernels that belong to k-means. Each is as RowKernels describes it.
#pragma once

#include "library/core/cuda/gpu.hpp"
#include "library/kmeans/row_kernels.hpp"

namespace kmbench::engine::gpu {

void queue_update(cuda::Gpu& gpu, const Update& update);
void queue_changes(cuda::Gpu& gpu, std::uint64_t* sums, std::span<const SumChange> changes);
std::vector<std::size_t> empty_clusters(cuda::Gpu& gpu, const SumShape& shape, const std::uint64_t* sums,
                                        std::size_t k);
std::vector<KeyedRow> farthest(cuda::Gpu& gpu, const LabelledPiece& piece, const double* weights, const Rules& rules,
                               std::size_t count);

void queue_conversion(cuda::Gpu& gpu, const Labels& from, const Labels& to);
std::vector<std::size_t> count_labels(cuda::Gpu& gpu, const Labels& labels, const double* weights, std::size_t k);
/// `add_to_sums` for one cluster, no weights, and sums of up to `most_held_limbs`.
inline constexpr int most_held_limbs = 3;
void queue_column_sums(cuda::Gpu& gpu, const Points& points, const SumShape& shape, const double* anchors,
                       std::uint64_t* sums);
WideSum total_of(cuda::Gpu& gpu, const double* values, const double* weights, std::size_t n);

struct RowSpan {
  std::size_t first;
  std::size_t count;
};
/// With no `spans`, the blocks follow each other from the first row on.
std::vector<double> inertia_of_blocks(cuda::Gpu& gpu, const LabelledPiece& piece, const double* weights,
                                      std::span<const RowSpan> spans = {});

}  // namespace kmbench::engine::gpu
