// A start for few columns whose time grows as k log k. The cell of rows that gains most is cut in two by a plane, until
// there are 2 k. Neighbouring cells are then joined until there are k, which also mends the clusters that a plane has
// cut.
#pragma once

#include <functional>

#include "library/core/random.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine {

inline constexpr std::size_t most_bisected_columns = 4;

/// The cells' means, on a weighted coreset of all the rows. There are fewer than k if the distinct rows run out. It
/// calls `between_steps`, which may throw, as it goes.
std::vector<double> bisection(JobRows& rows, std::size_t k, Random& random, const std::function<void()>& between_steps);

}  // namespace kmbench::engine
