// The parts of the GPU's indexes. All arrays are in device memory.
#pragma once

#include <cstdint>

#include "library/core/cuda/gpu.hpp"
#include "library/neighbors/index.hpp"

namespace kmbench::engine::gpu {

using cuda::Gpu;

/// The points' indices, in an order that keeps near points together.
cuda::Array<std::uint32_t> spatial_order(const Gpu& gpu, const Points& points, std::span<const ColumnRange> columns);

std::unique_ptr<Index> tree_index(const IndexInput& input);
std::size_t tree_index_bytes(const Shape& shape);

/// By the fastest tensor-core instruction that the card has, and by `mma.sync`.
std::unique_ptr<Index> int8_index(const IndexInput& input);
std::unique_ptr<Index> int8_mma_index(const IndexInput& input);
std::size_t int8_index_bytes(const Shape& shape);

}  // namespace kmbench::engine::gpu
