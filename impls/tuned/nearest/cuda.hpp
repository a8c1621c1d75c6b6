// The parts of `tuned-cuda` for nearest neighbours. All arrays are in device memory.
#pragma once

#include <cstdint>

#include "impls/support/cuda.hpp"
#include "kmbench/nearest.hpp"

namespace kmbench::tuned::gpu {

/// The points' indices, in an order that keeps near points together.
cuda::Buffer<std::uint32_t> spatial_order(const Points& points);

/// Queues the building of a tree of boxes over that order, and its search. With no order the points are taken as they
/// come.
void search_in_order(const Points& points, const std::uint32_t* order, std::uint32_t* neighbours, double* distances);

}  // namespace kmbench::tuned::gpu
