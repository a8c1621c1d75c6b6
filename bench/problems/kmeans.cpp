#include <fmt/core.h>

#include <cmath>

#include "bench/problems/batch_task.hpp"
#include "bench/problems/kmeans_task.hpp"
#include "bench/run/probe.hpp"
#include "datasets/generate.hpp"
#include "datasets/photograph.hpp"
#include "kmbench/error.hpp"
#include "library/core/random.hpp"

namespace kmbench::bench {
namespace {

constexpr double probe_tolerance = 0.02;
/// For float16 the probe's values are scaled below 1, so that a row's squared norm fits that type. They stay exact.
constexpr double float16_probe_scale = 0x1p-8;
/// The most by which rounding to float16 changes a value, as a share of it.
constexpr double float16_half_step = 0x1p-11;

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

std::unique_ptr<Task> make_kmeans_task(const Case& job, const data::Table& points, int threads,
                                       const data::fs::path& scratch) {
  KMeansInput input{points, job.centres, job.options, threads, weights_for(job)};
  Request whole{.settings = job.settings, .seed = job.data.seed};
  if (job.settings.is_whole_fit()) whole.init = engine::start_names.at(static_cast<std::size_t>(job.start));
  if (job.settings.batch > 1) return std::make_unique<BatchTask>(std::move(input), job.k, whole, scratch);
  if (input.start.empty()) {
    input.start =
        engine::choose_start(input.points, job.k, job.start, job.data.seed, threads, input.weights, job.options.metric)
            .centres;
  }
  auto task = std::make_unique<KMeansTask>(std::move(input), scratch, is_judged_on_sample(job), whole);
  if (points.type == Element::uint8 && points.d <= 3)
    task->add_fact("distinct_colours", static_cast<double>(data::distinct_colours(points)));
  return task;
}

std::string fault_in(const KMeansTask& task, const Judgement& judgement, double scale, bool float16) {
  if (!judgement.inertia) return judgement.reason;
  double farthest = 0;
  for (std::size_t at = 0; at < task.answer().centres.size(); ++at) {
    const double right = task.reference().centres[at];
    const double off = std::abs(task.answer().centres[at] - right);
    if (off > probe_tolerance * scale + (float16 ? float16_half_step * right : 0)) farthest = std::max(farthest, off);
  }
  if (farthest == 0) return {};
  return fmt::format("a centre is {} from the reference's, as when rounds or points are skipped",
                     figure_text(farthest));
}

KMeansInput probe_input(std::size_t d, Element type, int threads, double scale) {
  constexpr std::size_t n = probe_shape.n;
  Random random(1);
  KMeansInput input{.options = {.max_iter = probe_rounds}, .threads = threads};
  input.points = data::make_table(type, n, d, [&](auto* x) {
    for (std::size_t i = 0; i < n; ++i) {
      const std::uint64_t u = random.below(16);
      std::fill_n(x + i * d, d, data::stored<Pointee<decltype(x)>>(static_cast<double>(u * u) * scale));
    }
  });
  for (const double value : {13, 16, 23}) input.start.insert(input.start.end(), d, value * scale);
  return input;
}

Reply probe_kmeans(Worker& worker, const Shape& shape, const data::fs::path& scratch) {
  const bool float16 = worker.description().float16;
  const double scale = float16 && !is_whole(shape.type) ? float16_probe_scale : 1;
  KMeansTask task(probe_input(shape.d, shape.type, shape.threads, scale), scratch);
  Outcome outcome{worker.offer(task.request().shape, task.request().options)};
  if (outcome.reply.status == Status::ok) outcome = task.run(worker, 1, false);
  const Reply& reply = outcome.reply;
  if (reply.short_of_gpu_memory) return reply;
  if (reply.status > Status::skipped) return Reply::of(reply.status, "in the probe: " + reply.reason);
  return Reply::of(Status::ok, reply.status == Status::ok ? fault_in(task, outcome.judgement, scale, float16)
                                                          : "it declined it: " + reply.reason);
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
