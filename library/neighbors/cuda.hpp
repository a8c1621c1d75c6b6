// The parts of the GPU's search. All arrays are in device memory.
#pragma once

#include <cstdint>

#include "kmbench/nearest.hpp"
#include "library/core/cuda/gpu.hpp"
#include "library/core/exact_sum.hpp"

namespace kmbench::engine::gpu {

using cuda::Gpu;

/// The points' indices, in an order that keeps near points together.
cuda::Array<std::uint32_t> spatial_order(const Gpu& gpu, const Points& points, std::span<const ColumnRange> columns);

/// Queues the building of a tree of boxes over that order, and its search. With no order the points are taken as they
/// come.
void search_in_order(const Gpu& gpu, const Points& points, const std::uint32_t* order, std::uint32_t* neighbours,
                     double* distances);

}  // namespace kmbench::engine::gpu
