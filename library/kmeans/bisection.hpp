// A start for few columns whose time grows as k log k: the box with the greatest loss is cut in two, at its mean and
// across its widest column, until there are k. In few dimensions the best clusters have about equal losses (Gersho,
// 1979).
#pragma once

#include <functional>

#include "library/core/random.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine {

inline constexpr std::size_t most_bisected_columns = 4;

/// The boxes' means, on a weighted coreset of all the rows. There are fewer than k if the distinct rows run out. It
/// calls `between_steps`, which may throw, as it goes.
std::vector<double> bisection(JobRows& rows, std::size_t k, Random& random, const std::function<void()>& between_steps);

}  // namespace kmbench::engine
