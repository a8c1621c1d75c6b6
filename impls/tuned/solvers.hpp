// The engine in the three steps that the harness times.
#pragma once

#include "kmbench/registry.hpp"
#include "library/core/ranks.hpp"
#include "library/kmeans/strategy.hpp"
#include "library/neighbors/search.hpp"

namespace kmbench::tuned {

/// On the GPU they use the process's shared context. With `ranks`, the job is this rank's shard of a larger one.
std::unique_ptr<Solver> kmeans_on(Backend backend, const KMeansJob& job, KMeansAnswer& answer,
                                  engine::Ranks* ranks = nullptr);
std::unique_ptr<Solver> nearest_on(Backend backend, const NearestJob& job, NearestAnswer& answer);

}  // namespace kmbench::tuned
