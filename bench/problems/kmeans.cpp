#include <fmt/core.h>

#include "bench/problems/assignment_task.hpp"
#include "bench/problems/batch_task.hpp"
#include "bench/problems/kmeans_probe.hpp"
#include "bench/problems/kmeans_task.hpp"
#include "datasets/photograph.hpp"
#include "kmbench/engine.hpp"
#include "kmbench/error.hpp"
#include "library/core/random.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::bench {
namespace {

void check_fit_settings(const Case& job) {
  const FitSettings& settings = job.settings;
  const bool is_fit_call = settings.call == Call::fit && job.options.max_iter > 0 && job.centres.empty();
  if (!settings.is_whole_fit() && ((settings.batch != 1 && !is_fit_call) || settings.memory_limit != 0))
    throw InputError(R"("batch" and "memory_limit" are for whole fits; set "fit" to "seeded")");
  const bool may_search = job.start == engine::StartMethod::search || job.start == engine::StartMethod::automatic;
  if (settings.passes != 0 && !(may_search && settings.is_whole_fit()))
    throw InputError(R"("passes" is for a whole fit whose "start" is "search" or "auto")");
  if (settings.passes > engine::most_search_passes)
    throw InputError(fmt::format(R"("passes" is {}; the most is {})", settings.passes, engine::most_search_passes));
  if (settings.is_whole_fit() && !job.centres.empty())
    throw InputError(R"(a whole fit chooses its own start; leave out "centres" or "fit")");
  if (settings.call == Call::fit && job.options.max_iter == 0 &&
      (settings.is_whole_fit() || job.weights != Weights::none || job.options.metric != Metric::euclidean))
    throw InputError(R"(a "call" of no rounds takes a given start, no weights and the Euclidean metric)");
  if (settings.sparse && (settings.call != Call::fit || settings.batch != 1 || job.options.max_iter == 0))
    throw InputError(R"("sparse" is for the "call" of one "fit" with some rounds)");
  if (settings.bounds_sizes()) {
    if (settings.call != Call::fit || !settings.is_whole_fit() || settings.batch != 1 || job.weights != Weights::none)
      throw InputError(R"(bounds on size are for the "call" of one whole "fit" with no weights)");
    check_fit({nullptr, job.data.type, job.data.n, job.data.d},
              {.k = job.k, .size_min = settings.size_min, .size_max = settings.size_max});
  }
  if (settings.batch == 0 || job.data.n % settings.batch != 0 || job.data.n / settings.batch < job.k) {
    throw InputError(fmt::format(R"("batch" is {}; it must divide the n = {} points into problems of k = {} or more)",
                                 settings.batch, job.data.n, job.k));
  }
}

std::vector<double> weights_for(const Case& job) {
  std::vector<double> weights(job.weights == Weights::none ? 0 : job.data.n);
  // The rows' own streams are numbered from 0.
  Random random(job.data.seed, UINT64_MAX);
  for (double& weight : weights)
    weight = job.weights == Weights::whole ? static_cast<double>(random.below(5)) : random.uniform();
  // Every problem needs some weight.
  for (std::size_t first = 0; first < weights.size(); first += weights.size() / job.settings.batch) {
    if (weights[first] == 0) weights[first] = 1;
  }
  return weights;
}

void check_kmeans(const Case& job) {
  if (job.k == 0 || job.k > job.data.n) {
    throw InputError(fmt::format("k = {} must be from 1 to the n = {} points", job.k, job.data.n));
  }
  if (!job.centres.empty() && job.centres.size() != job.k * job.data.d) {
    throw InputError(fmt::format("\"centres\" holds {} values, and k = {} centres of d = {} columns need {}",
                                 job.centres.size(), job.k, job.data.d, job.k * job.data.d));
  }
  engine::validate_metric(job.options.metric);
  if (job.options.tol < 0) throw InputError("\"tol\" must not be negative");
  check_fit_settings(job);
}

/// What `predict` and `transform` apply, and a batch goes on from: centres after a few rounds on the first rows, in
/// float32 as models keep them.
std::vector<double> fitted_centres(const Case& job, Points table, int threads) {
  constexpr std::size_t rows_a_centre = 64;
  table.n = std::min(table.n, rows_a_centre * job.k);
  const PreparedData data(Context({.backend = Backend::cpu, .threads = threads}), view_of(table));
  const Fit fitted = fit(data, {.k = job.k, .init = "random", .seed = job.data.seed, .max_iter = 5});
  std::vector<double> centres(fitted.centres.begin(), fitted.centres.end());
  for (double& value : centres) value = static_cast<float>(value);
  return centres;
}

/// Any queries or held-out rows are the table's last.
std::unique_ptr<Task> make_kmeans_task(const Case& job, const data::Table& table, int threads,
                                       const data::fs::path& scratch) {
  const auto [points, others] = data::split_at(table, job.data.n);
  const Call call = job.settings.call;
  if (applies_centres(call)) {
    std::vector<double> centres = job.centres.empty() ? fitted_centres(job, points, threads) : job.centres;
    return std::make_unique<AssignmentTask>(
        KMeansInput{job.queries > 0 ? others : points, std::move(centres), job.options, threads}, call, scratch);
  }
  KMeansInput input{points, job.centres, job.options, threads, weights_for(job), others};
  // An estimator draws a seed of its own.
  const bool only_inertia = job.on_ladder || (call == Call::fit && job.settings.is_whole_fit());
  Request whole{.settings = job.settings, .seed = job.data.seed};
  if (job.settings.is_whole_fit()) whole.init = engine::start_names.at(static_cast<std::size_t>(job.start));
  if (const std::size_t n = points.n / job.settings.batch; n < points.n) {
    for (std::size_t first = 0; first < points.n && !job.settings.is_whole_fit(); first += n)
      std::ranges::copy(fitted_centres(job, engine::rows_of(points, first, n), threads),
                        std::back_inserter(input.start));
    return std::make_unique<BatchTask>(std::move(input), job.k, whole, scratch);
  }
  if (input.start.empty()) {
    // With no reference to run, nobody reads a whole fit's start.
    const auto method = only_inertia && job.settings.is_whole_fit() ? engine::StartMethod::first : job.start;
    input.start = engine::choose_start(input.points,
                                       {job.k, method, job.data.seed, static_cast<int>(job.settings.passes),
                                        job.options.integer_centroids},
                                       threads, input.weights, job.options.metric)
                      .centres;
  }
  if (call == Call::fit && job.options.max_iter == 0)
    return std::make_unique<AssignmentTask>(std::move(input), call, scratch);
  const Standard standard = is_judged_on_sample(job) ? Standard::sample : Standard::reference;
  auto task = std::make_unique<KMeansTask>(std::move(input), scratch, only_inertia ? Standard::none : standard, whole);
  if (points.type == Element::uint8 && points.d <= 3)
    task->add_fact("distinct_colours", static_cast<double>(data::distinct_colours(points)));
  return task;
}

}  // namespace

const ProblemDescriptor kmeans_descriptor{
    .has_rounds = true,
    .shows_mean = false,
    .output_bytes = &Shape::label_bytes,
    .check = check_kmeans,
    .make_task = make_kmeans_task,
    .probe = probe_kmeans,
};

}  // namespace kmbench::bench
