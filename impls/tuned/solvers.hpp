// The engine in the three steps that the harness times.
#pragma once

#include "kmbench/registry.hpp"
#include "library/core/shards.hpp"
#include "library/kmeans/strategy.hpp"
#include "library/neighbors/neighbours.hpp"

namespace kmbench::tuned {

/// What the engine's k-means takes, and the further names given.
inline std::vector<std::string_view> kmeans_supports(std::vector<std::string_view> names = {}) {
  names.insert(names.begin(), {"strategy", "float16", "bfloat16", "weights", "metric", "empty", "tol"});
  return names;
}

/// On the GPU they use the process's shared context. With `ranks`, the job is this rank's shard of a larger one.
std::unique_ptr<Solver> kmeans_on(Backend backend, const KMeansJob& job, KMeansAnswer& answer,
                                  engine::Shards* ranks = nullptr);
std::unique_ptr<Solver> nearest_on(Backend backend, const NearestJob& job, NearestAnswer& answer);

}  // namespace kmbench::tuned
