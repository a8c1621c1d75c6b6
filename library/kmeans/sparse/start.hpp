// Starts for sparse rows, as lists of rows.
#pragma once

#include <functional>

#include "library/core/random.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine::sparse {

/// Up to `count` rows that have some weight and differ from each other. It tries the preferred ones first, and then the
/// whole table in its order.
std::vector<std::size_t> distinct_rows(const JobRows& rows, std::span<const std::size_t> preferred, std::size_t count);

/// Greedy k-means++ on all the rows. It returns fewer than k if they run out, and calls `between_steps` as it goes.
std::vector<std::size_t> plus_plus(const JobRows& rows, std::size_t k, Random& random,
                                   const std::function<void()>& between_steps);

}  // namespace kmbench::engine::sparse
