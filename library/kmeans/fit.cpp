#include "library/kmeans/fit.hpp"

#include <fmt/core.h>

#include <optional>

#include "library/core/trace.hpp"
#include "library/kmeans/lloyd.hpp"
#include "library/kmeans/options.hpp"
#include "library/kmeans/passes.hpp"
#include "library/kmeans/start.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench {
namespace engine {
namespace {

/// Of all the ranks.
std::vector<std::size_t> rows_in_clusters(const JobRows& rows, const Labels& labels, std::span<const double> weights,
                                          std::size_t k) {
  std::vector<std::size_t> counts = count_rows(labels, weights, k, rows.threads());
  if (rows.ranks() != nullptr) rows.ranks()->add(std::span<std::uint64_t>(counts));
  return counts;
}

}  // namespace

Shape validate_fit(const Points& points, const FitOptions& options, int threads, const Ranks* ranks) {
  validate_size(points, threads);
  const std::size_t n = ranks != nullptr ? ranks->points() : points.n;
  const bool given = !options.start.empty();
  const std::vector<double> any_centre(given ? 0 : points.d, 1);
  const KMeansJob job = job_of(points, given ? options.start : any_centre, options, threads, options.weights);
  validate_request(job, n);
  validate_weights(options.weights, points.n, ranks != nullptr ? ranks->first_row() : 0, threads);
  if (given && options.k != 0 && options.k != job.k()) {
    throw InputError(fmt::format("k = {}, but the start holds {} centres", options.k, job.k()));
  }
  if (options.restarts < 1) throw InputError(fmt::format("restarts is {}; it must be 1 or more", options.restarts));
  start_named(options.init);
  if (!given) require_start_size(options.k, n);
  Shape shape = shape_of(job);
  if (!given) shape.k = options.k;
  return shape;
}

int restarts_of(const FitOptions& options) {
  return !options.start.empty() || start_named(options.init) == StartMethod::first ? 1 : options.restarts;
}

Fit fit_with(const PreparedData& data, const FitOptions& options, const Rounds& rounds, Ranks* ranks) {
  ContextState& context = data.context().state();
  const ContextState::Lock lock(context);
  const TraceRange range("fit");
  Prepared& prepared = data.state();
  const int threads = context.threads(options.threads);
  if (options.integer_centroids) prepared.require(ValueRule::whole);
  JobRows rows(context, prepared, options.weights, options.metric, threads, ranks);

  std::optional<Fit> best;
  for (int restart = 0; restart < restarts_of(options); ++restart) {
    Start start;
    if (options.start.empty()) {
      const TraceRange seeding("start");
      start = choose_start(rows, options.k, start_named(options.init), options.seed + static_cast<unsigned>(restart),
                           [&] { context.report({restart, 0}); });
    }
    const KMeansJob job = job_of(prepared.points(), options.start.empty() ? start.centres : options.start, options,
                                 threads, options.weights);
    Fit result = rounds(job, rows, restart);
    result.inertia = inertia_of(rows, result.centres, result.labels);
    if (best && best->inertia <= result.inertia) continue;
    result.counts = rows_in_clusters(rows, result.labels, {}, job.k());
    const bool has_weightless = rows.weight_range() != nullptr && rows.weight_range()->min == 0;
    result.notices = notices(
        job, result, has_weightless ? rows_in_clusters(rows, result.labels, job.weights, job.k()) : result.counts);
    if (!start.notice.empty()) result.notices.insert(result.notices.begin(), start.notice);
    best = std::move(result);
  }
  if (restarts_of(options) < options.restarts)
    best->notices.emplace_back("this start does not depend on the seed, so it ran once");
  return std::move(*best);
}

Fit fit_shard(const PreparedData& data, const FitOptions& options, Ranks* ranks) {
  const ContextState& context = data.context().state();
  const Shape shape = validate_fit(data.state().points(), options, context.threads(options.threads), ranks);
  // Before a start is chosen, which can take seconds.
  if (const std::string reason = kmeans_needs(context.backend(), shape).declined; !reason.empty())
    throw Declined(reason);
  const auto rounds = [&](const KMeansJob& job, JobRows& rows, int restart) {
    Fit result{KMeansResult(job), implementation_name(context.backend())};
    const auto lloyd = make_lloyd(job, rows, result, restart);
    lloyd->solve();
    lloyd->fetch();
    result.strategy = lloyd->strategy();
    return result;
  };
  return fit_with(data, options, rounds, ranks);
}

}  // namespace engine

Fit fit(const PreparedData& data, const FitOptions& options) {
  const std::string name = engine::implementation_name(data.context().backend());
  if (!options.implementation.empty() && options.implementation != name) {
    throw InputError(fmt::format("the data's context runs {}, and not {}; leave `implementation` empty", name,
                                 options.implementation));
  }
  return engine::fit_shard(data, options, nullptr);
}

std::vector<std::uint32_t> predict(const PreparedData& data, std::span<const double> centres, Metric metric) {
  engine::ContextState& context = data.context().state();
  const engine::ContextState::Lock lock(context);
  const engine::TraceRange range("predict");
  const KMeansJob job{
      .points = data.state().points(), .start = centres, .max_iter = 0, .threads = context.threads(), .metric = metric};
  engine::validate_request(job, job.points.n);
  KMeansResult result(job);
  engine::JobRows rows(context, data.state(), {}, metric, job.threads);
  const auto lloyd = engine::make_lloyd(job, rows, result);
  lloyd->solve();
  lloyd->fetch();
  return result.labels.visit(
      [&](const auto* labels) { return std::vector<std::uint32_t>(labels, labels + job.points.n); });
}

}  // namespace kmbench
