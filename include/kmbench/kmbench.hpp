// The library's front door: cluster an array, or find each point's nearest neighbour. Each call makes a context of
// its own; kmbench/engine.hpp lets you keep one.
#pragma once

#include <string>
#include <string_view>

#include "kmbench/fit.hpp"
#include "kmbench/shape.hpp"

namespace kmbench {

/// The answer depends on the points and the options, and not on the device or the threads. Throws InputError.
KMBENCH_API Fit fit(const Points& points, const FitOptions& options);

/// Finds each point's nearest other point. Throws InputError. `threads` and `implementation` are as in FitOptions.
KMBENCH_API NearestResult nearest(const Points& points, int threads = 0, const std::string& implementation = {});

/// The engine on one backend, by the name that `FitOptions::implementation` takes.
struct EngineName {
  std::string_view name;
};

/// The one that is expected to finish first, counting the time to start CUDA. It starts the GPU only if that could pay.
KMBENCH_API const EngineName& fastest_kmeans(const Shape& shape, int max_iter, int restarts = 1);
KMBENCH_API const EngineName& fastest_nearest(const Shape& shape);

}  // namespace kmbench
