#pragma once

#include "library/kmeans/row_kernels.hpp"

namespace kmbench::engine::cpu {

std::unique_ptr<RadiusSearch> radius_search(const Points& table, std::span<const ColumnRange> columns, int threads);

}  // namespace kmbench::engine::cpu
