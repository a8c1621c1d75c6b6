#include "library/kmeans/fit.hpp"

#include <fmt/core.h>

#include <optional>

#include "library/core/trace.hpp"
#include "library/kmeans/lloyd.hpp"
#include "library/kmeans/options.hpp"
#include "library/kmeans/start.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench {
namespace engine {

Shape validate_fit(const Points& points, const FitOptions& options, int threads) {
  validate_size(points, threads);
  const bool given = !options.start.empty();
  const std::vector<double> origin(given ? 0 : points.d);
  const KMeansJob job = job_of(points, given ? options.start : origin, options, threads);
  validate_request(job, points.n);
  if (given && options.k != 0 && options.k != job.k()) {
    throw InputError(fmt::format("k = {}, but the start holds {} centres", options.k, job.k()));
  }
  if (options.restarts < 1) throw InputError(fmt::format("restarts is {}; it must be 1 or more", options.restarts));
  start_named(options.init);
  if (!given) require_start_size(options.k, points.n);
  Shape shape = shape_of(job);
  if (!given) shape.k = options.k;
  return shape;
}

int restarts_of(const FitOptions& options) {
  return !options.start.empty() || start_named(options.init) == StartMethod::first ? 1 : options.restarts;
}

Fit fit_with(const PreparedData& data, const FitOptions& options, const Rounds& rounds) {
  ContextState& context = data.context().state();
  const ContextState::Lock lock(context);
  const TraceRange range("fit");
  Prepared& prepared = data.state();
  const int threads = context.threads(options.threads);
  if (options.integer_centroids) prepared.require(ValueRule::whole);

  std::optional<Fit> best;
  for (int restart = 0; restart < restarts_of(options); ++restart) {
    Start start;
    if (options.start.empty()) {
      const TraceRange seeding("start");
      start =
          choose_start(prepared, options.k, start_named(options.init), options.seed + static_cast<unsigned>(restart),
                       threads, [&] { context.report({restart, 0}); });
    }
    const KMeansJob job =
        job_of(prepared.points(), options.start.empty() ? start.centres : options.start, options, threads);
    Fit result = rounds(job, restart);
    if (best && best->inertia <= result.inertia) continue;
    result.counts = cluster_sizes(result.labels, job.k());
    result.notices = notices(job, result, result.counts);
    if (!start.notice.empty()) result.notices.insert(result.notices.begin(), start.notice);
    best = std::move(result);
  }
  if (restarts_of(options) < options.restarts)
    best->notices.emplace_back("this start does not depend on the seed, so it ran once");
  return std::move(*best);
}

}  // namespace engine

Fit fit(const PreparedData& data, const FitOptions& options) {
  const std::string name = engine::implementation_name(data.context().backend());
  if (!options.implementation.empty() && options.implementation != name) {
    throw InputError(fmt::format("the data's context runs {}, and not {}; leave `implementation` empty", name,
                                 options.implementation));
  }
  engine::ContextState& context = data.context().state();
  const Shape shape = engine::validate_fit(data.state().points(), options, context.threads(options.threads));
  // Before a start is chosen, which can take seconds.
  if (const std::string reason = engine::kmeans_needs(context.backend(), shape).declined; !reason.empty())
    throw Declined(reason);
  return engine::fit_with(data, options, [&](const KMeansJob& job, int restart) {
    Fit result{KMeansResult(job), name};
    const auto lloyd = engine::make_lloyd({job, &context, nullptr, restart}, result);
    lloyd->solve(data.state());
    lloyd->fetch();
    result.inertia = lloyd->inertia();
    result.strategy = lloyd->strategy();
    return result;
  });
}

std::vector<std::uint32_t> predict(const PreparedData& data, std::span<const double> centres) {
  engine::ContextState& context = data.context().state();
  const engine::ContextState::Lock lock(context);
  const engine::TraceRange range("predict");
  const KMeansJob job{.points = data.state().points(), .start = centres, .max_iter = 0, .threads = context.threads()};
  engine::validate_request(job, job.points.n);
  KMeansResult result(job);
  const auto lloyd = engine::make_lloyd({job, &context}, result);
  lloyd->solve(data.state());
  lloyd->fetch();
  return result.labels.visit(
      [&](const auto* labels) { return std::vector<std::uint32_t>(labels, labels + job.points.n); });
}

}  // namespace kmbench
