// Greedy k-means++ (Arthur and Vassilvitskii, 2007): each centre is the best of a few rows, which are drawn with a
// chance in proportion to their squared distance from the centres so far.
#pragma once

#include <functional>

#include "library/core/random.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine {

// Both return fewer than k centres if the distinct rows run out, and call `between_steps`, which may throw, as they go.

/// On a weighted coreset of all the rows, with the backend's int8 scorer.
std::vector<double> plus_plus(JobRows& rows, std::size_t k, Random& random, const std::function<void()>& between_steps);

/// On the host, on a sample in random order. It makes fewer draws at each step of a large job.
std::vector<double> sampled_plus_plus(std::span<const double> sample, std::size_t d, std::size_t k, Random& random,
                                      int threads, const std::function<void()>& between_steps);

}  // namespace kmbench::engine
