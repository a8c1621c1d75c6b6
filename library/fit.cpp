#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <optional>

#include "datasets/start.hpp"
#include "kmbench/kmbench.hpp"

namespace kmbench {
namespace {

/// By default, as many as an OpenMP region would get here.
int threads_for(int wanted) {
  if (wanted != 0) return wanted;
  return omp_get_active_level() < omp_get_max_active_levels() ? omp_get_max_threads() : 1;
}

const Implementation& implementation_named(Problem problem, const std::string& name) {
  if (const Implementation* found = find_implementation(problem, name)) return *found;
  throw InputError(fmt::format("this build has no implementation \"{}\" of that problem", name));
}

data::StartMethod method_named(const std::string& word) {
  const auto* found = std::ranges::find(data::start_names, word);
  if (found != data::start_names.end()) return static_cast<data::StartMethod>(found - data::start_names.begin());
  throw InputError(fmt::format("there is no start \"{}\"; choose kmeans++, median-cut, random or first", word));
}

Fit fit_from(const Implementation& implementation, const KMeansJob& job) {
  Fit result{run(implementation, job), std::string(implementation.name)};
  result.inertia = inertia(job.points, result.centres, result.labels, job.threads);
  result.counts = cluster_sizes(result.labels, job.k());
  result.notices = notices(job, result, result.counts);
  return result;
}

}  // namespace

Fit fit(const Points& points, const FitOptions& options) {
  KMeansJob job{points, options.start, options.max_iter, options.integer_centroids, threads_for(options.threads)};
  const bool given = !options.start.empty();
  // A start is chosen by comparing points, so they are checked first, beside a centre that stands in for it.
  const std::vector<double> origin(points.d);
  if (!given) job.start = origin;
  validate(job);
  if (given && options.k != 0 && options.k != job.k()) {
    throw InputError(fmt::format("k = {}, but the start holds {} centres", options.k, job.k()));
  }
  if (options.restarts < 1) throw InputError(fmt::format("restarts is {}; it must be 1 or more", options.restarts));
  const data::StartMethod method = method_named(options.init);
  const int restarts = given || method == data::StartMethod::first ? 1 : options.restarts;

  Shape shape = shape_of(job);
  if (!given) shape.k = options.k;
  const Implementation& implementation = options.implementation.empty()
                                             ? fastest_kmeans(shape, options.max_iter, restarts)
                                             : implementation_named(Problem::kmeans, options.implementation);
  std::optional<Fit> best;
  for (int attempt = 0; attempt < restarts; ++attempt) {
    const data::Start start = given ? data::Start{}
                                    : data::choose_start(points, options.k, method,
                                                         options.seed + static_cast<unsigned>(attempt), job.threads);
    if (!given) job.start = start.centres;
    Fit result = fit_from(implementation, job);
    if (!start.notice.empty()) result.notices.insert(result.notices.begin(), start.notice);
    if (!best || result.inertia < best->inertia) best = std::move(result);
  }
  if (restarts < options.restarts) best->notices.emplace_back("this start does not depend on the seed, so it ran once");
  return std::move(*best);
}

NearestResult nearest(const Points& points, int threads, const std::string& implementation) {
  const NearestJob job{points, threads_for(threads)};
  return run(
      implementation.empty() ? fastest_nearest(shape_of(job)) : implementation_named(Problem::nearest, implementation),
      job);
}

}  // namespace kmbench
