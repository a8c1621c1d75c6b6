#pragma once

#include "library/core/cuda/gpu.hpp"
#include "library/kmeans/row_kernels.hpp"

namespace kmbench::engine::gpu {

std::unique_ptr<RadiusSearch> radius_search(cuda::Gpu& gpu, const Points& table, std::span<const ColumnRange> columns,
                                            int host_threads);

}  // namespace kmbench::engine::gpu
