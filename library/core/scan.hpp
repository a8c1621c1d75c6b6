#pragma once

#include <vector>

#include "library/core/exact_sum.hpp"

namespace kmbench::engine::cpu {

/// The name of the one that the kernels run in on this processor.
const char* instruction_set();

/// One pass over floating-point data; none over whole-number types.
std::vector<ColumnRange> scan_columns(const Points& points, int threads);

}  // namespace kmbench::engine::cpu
