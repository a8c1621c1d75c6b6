#include <algorithm>
#include <cstring>

#include "impls/options.hpp"
#include "impls/registry.hpp"
#include "library/kmeans/fit.hpp"
#include "library/kmeans/passes.hpp"
#include "library/kmeans/start.hpp"

namespace kmbench {

Fit fit_by(const Implementation& implementation, const Points& points, const FitOptions& options) {
  if (options.bounds_sizes()) throw InputError("only tuned-cpu and tuned-cuda take bounds on size");
  const Shape shape = check_fit(points, options);
  engine::ContextState context({});
  engine::HostPoints data(view_of(points), shape.threads);
  data.require(engine::ValueRule::finite, shape.threads);
  if (options.integer_centroids) data.require(engine::ValueRule::whole, shape.threads);
  engine::JobRows rows(context, data, {options.weights}, options.metric, shape.threads);
  rows.weight_range();
  rows.columns();

  Fit best(shape.n, shape.d, shape.k);
  for (int restart = 0; restart < engine::restarts_of(options); ++restart) {
    engine::Start start;
    if (options.start.empty()) start = engine::choose_start(rows, engine::StartRequest::of(options, restart), [] {});
    Fit own(shape.n, shape.d, shape.k);
    KMeansAnswer answer{own.centres, own.labels};
    own.strategy = run_validated(
        implementation,
        job_of(points, options.start.empty() ? start.centres : options.start, options, shape.threads, options.weights),
        answer);
    own.inertia = engine::inertia_of(rows, own.centres.data(), shape.k, own.labels, Memory::host);
    if (restart > 0 && best.inertia <= own.inertia) continue;
    own.iterations = answer.iterations;
    own.converged = answer.converged;
    own.notices = engine::notices_of(options.max_iter, own.converged,
                                     engine::count_rows(own.labels, options.weights, shape.k, 1));
    if (!start.notice.empty()) own.notices.insert(own.notices.begin(), start.notice);
    best = std::move(own);
  }
  best.squared_distances.resize(options.with_distances ? shape.n : 0);
  if (options.with_distances)
    engine::measure_rows(rows, best.centres.data(), shape.k, best.labels, Memory::host, best.squared_distances.data(),
                         Memory::host);
  best.implementation = implementation.name;
  best.counts = cluster_sizes(best.labels, shape.k);
  best.empty_clusters = static_cast<std::size_t>(std::ranges::count(best.counts, 0U));
  if (engine::restarts_of(options) < options.restarts) best.notices.emplace_back(engine::ran_once_notice);
  return best;
}

}  // namespace kmbench
