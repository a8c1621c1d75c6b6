#include <fmt/core.h>

#include "bench/problems/batch_task.hpp"
#include "bench/problems/kmeans_probe.hpp"
#include "bench/problems/kmeans_task.hpp"
#include "datasets/photograph.hpp"
#include "kmbench/error.hpp"
#include "library/core/random.hpp"

namespace kmbench::bench {
namespace {

void check_fit_settings(const Case& job) {
  const FitSettings& settings = job.settings;
  if (!settings.is_whole_fit() && (settings.batch != 1 || settings.memory_limit != 0))
    throw InputError(R"("batch" and "memory_limit" are for whole fits; set "fit" to "seeded")");
  if (settings.is_whole_fit() && !job.centres.empty())
    throw InputError(R"(a whole fit chooses its own start; leave out "centres" or "fit")");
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
  if (job.options.tol < 0) throw InputError("\"tol\" must not be negative");
  check_fit_settings(job);
}

/// The held-out rows are the table's last.
std::unique_ptr<Task> make_kmeans_task(const Case& job, const data::Table& table, int threads,
                                       const data::fs::path& scratch) {
  const auto [points, held_out] = data::split_at(table, job.data.n);
  KMeansInput input{points, job.centres, job.options, threads, weights_for(job), held_out};
  Request whole{.settings = job.settings, .seed = job.data.seed};
  if (job.settings.is_whole_fit()) whole.init = engine::start_names.at(static_cast<std::size_t>(job.start));
  if (job.settings.batch > 1) return std::make_unique<BatchTask>(std::move(input), job.k, whole, scratch);
  if (input.start.empty()) {
    // With no reference to run, nobody reads a whole fit's start.
    const auto method = job.on_ladder && job.settings.is_whole_fit() ? engine::StartMethod::first : job.start;
    input.start =
        engine::choose_start(input.points, job.k, method, job.data.seed, threads, input.weights, job.options.metric)
            .centres;
  }
  const Standard standard = is_judged_on_sample(job) ? Standard::sample : Standard::reference;
  auto task = std::make_unique<KMeansTask>(std::move(input), scratch, job.on_ladder ? Standard::none : standard, whole);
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
