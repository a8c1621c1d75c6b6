// The start for one column: the optimal clusters of its values.
#pragma once

#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine {

/// With more distinct values than this, it is the optimum of a fine histogram.
inline constexpr std::size_t most_optimal_values = 65536;

/// In rising order, and fewer than k if the distinct values run out. It is empty if k is too large for a histogram.
std::vector<double> column_optimum(JobRows& rows, std::size_t k);

}  // namespace kmbench::engine
