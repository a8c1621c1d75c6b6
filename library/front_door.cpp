// The calls of kmbench/kmbench.hpp, each of which makes a context of its own.
#include <fmt/core.h>

#include "kmbench/kmbench.hpp"
#include "library/kmeans/fit.hpp"

namespace kmbench {
namespace {

Backend backend_named(const std::string& name) {
  for (const Backend backend : {Backend::cpu, Backend::cuda}) {
    if (name == engine::implementation_name(backend)) return backend;
  }
  throw InputError(fmt::format("the library has no implementation \"{}\"; choose tuned-cpu or tuned-cuda", name));
}

const EngineName& engine_on(Backend backend) {
  static constexpr EngineName cpu{engine::implementation_name(Backend::cpu)};
  static constexpr EngineName cuda{engine::implementation_name(Backend::cuda)};
  return backend == Backend::cpu ? cpu : cuda;
}

}  // namespace

Fit fit(const Points& points, const FitOptions& options) {
  const Shape shape = check_fit(points, options);
  const Backend backend = options.implementation.empty()
                              ? fastest_kmeans_backend(shape, options.max_iter, engine::restarts_of(options))
                              : backend_named(options.implementation);
  return fit(PreparedData(Context({.backend = backend, .threads = shape.threads}), view_of(points)), options);
}

NearestResult nearest(const Points& points, int threads, const std::string& implementation) {
  const NearestJob job{points, engine::threads_for(threads)};
  engine::validate_request(job);
  const Backend backend =
      implementation.empty() ? fastest_nearest_backend(shape_of(job)) : backend_named(implementation);
  return nearest(PreparedData(Context({.backend = backend, .threads = job.threads}), view_of(points)));
}

const EngineName& fastest_kmeans(const Shape& shape, int max_iter, int restarts) {
  return engine_on(fastest_kmeans_backend(shape, max_iter, restarts));
}

const EngineName& fastest_nearest(const Shape& shape) { return engine_on(fastest_nearest_backend(shape)); }

}  // namespace kmbench
