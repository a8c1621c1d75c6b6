// A whole fit: its checks, its starts and its restarts.
#pragma once

#include <functional>

#include "kmbench/engine.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine {

/// The name by which results and the registry know the engine on a backend.
constexpr const char* implementation_name(Backend backend) {
  return backend == Backend::cpu ? "tuned-cpu" : "tuned-cuda";
}

/// Throws InputError unless the options suit points of this size, of which it reads none. Returns the job's shape.
/// With `ranks`, the points and weights are this rank's shard.
Shape validate_fit(const Points& points, const FitOptions& options, int threads, const Ranks* ranks = nullptr);

/// One, if the start does not depend on the seed.
int restarts_of(const FitOptions& options);

/// The rounds of one restart. It fills in all but the inertia, the counts and the notices.
using Rounds = std::function<Fit(const KMeansJob& job, JobRows& rows, int restart)>;

/// `fit`, with any implementation's rounds, for options that are valid.
Fit fit_with(const PreparedData& data, const FitOptions& options, const Rounds& rounds, Ranks* ranks = nullptr);

/// `fit` by the engine. With `ranks`, the labels are this rank's, and all else is of the whole table.
Fit fit_shard(const PreparedData& data, const FitOptions& options, Ranks* ranks);

}  // namespace kmbench::engine
