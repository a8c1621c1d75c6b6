// The calls of kmbench/kmbench.hpp. They go straight to the engine, unless another implementation is named.
#include <fmt/core.h>

#include <optional>

#include "impls/registry.hpp"
#include "kmbench/kmbench.hpp"
#include "library/core/context.hpp"
#include "library/core/contract.hpp"
#include "library/kmeans/fit.hpp"

namespace kmbench {
namespace {

const Implementation& implementation_named(Problem problem, const std::string& name) {
  if (const Implementation* found = find_implementation(problem, name)) return *found;
  throw InputError(fmt::format("this build has no implementation \"{}\" of that problem", name));
}

std::optional<Backend> backend_named(const std::string& name) {
  for (const Backend backend : {Backend::cpu, Backend::cuda}) {
    if (name == engine::implementation_name(backend)) return backend;
  }
  return std::nullopt;
}

PreparedData prepared_on(Backend backend, const Points& points, int threads) {
  return {Context({.backend = backend, .threads = threads}), view_of(points)};
}

}  // namespace

Fit fit(const Points& points, const FitOptions& options) {
  const int threads = engine::threads_for(options.threads);
  const Shape shape = engine::validate_fit(points, options, threads);
  const std::optional<Backend> backend =
      options.implementation.empty() ? fastest_kmeans_backend(shape, options.max_iter, engine::restarts_of(options))
                                     : backend_named(options.implementation);
  if (backend) return fit(prepared_on(*backend, points, threads), options);

  const Implementation& implementation = implementation_named(Problem::kmeans, options.implementation);
  return engine::fit_with(prepared_on(Backend::cpu, points, threads), options,
                          [&](const KMeansJob& job, engine::JobRows& /*rows*/, int /*restart*/) {
                            Fit result{KMeansResult(job), options.implementation};
                            result.strategy = run_validated(implementation, job, result);
                            return result;
                          });
}

NearestResult nearest(const Points& points, int threads, const std::string& implementation) {
  const NearestJob job{points, engine::threads_for(threads)};
  engine::validate_request(job);
  const std::optional<Backend> backend =
      implementation.empty() ? fastest_nearest_backend(shape_of(job)) : backend_named(implementation);
  if (backend) return nearest(prepared_on(*backend, points, job.threads));
  return run(implementation_named(Problem::nearest, implementation), job);
}

const Implementation& fastest_kmeans(const Shape& shape, int max_iter, int restarts) {
  return implementation_named(Problem::kmeans,
                              engine::implementation_name(fastest_kmeans_backend(shape, max_iter, restarts)));
}

const Implementation& fastest_nearest(const Shape& shape) {
  return implementation_named(Problem::nearest, engine::implementation_name(fastest_nearest_backend(shape)));
}

}  // namespace kmbench
